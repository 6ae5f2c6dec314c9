-- A contract with auditors: later migrations may add views and columns, but rename or remove none.

CREATE VIEW audit.decisions AS
SELECT d.id AS decision_id, d.decided_at, d.lead_id, d.person_id, r.person_id AS current_person_id, r.event_id,
       e.source, d.action, d.stage, d.rule, d.team, d.owner, d.contact, d.reviewer, d.policy_version, d.model_version,
       d.supersedes, later.id AS superseded_by, r.erased_at
FROM decisions d
LEFT JOIN records r ON r.id = d.lead_id
LEFT JOIN events e ON e.id = r.event_id
LEFT JOIN decisions later ON later.supersedes = d.id;

CREATE VIEW audit.decision_details AS
SELECT decision_id, body #>> '{facts,lead,name}' AS name, body #>> '{facts,lead,email}' AS email,
       body #>> '{facts,lead,phone}' AS phone, body #>> '{facts,lead,company}' AS company,
       body #>> '{facts,lead,country}' AS country, body #>> '{facts,lead,message}' AS message,
       body ->> 'reason' AS reason, ARRAY(SELECT json_array_elements_text(body -> 'warnings')) AS warnings,
       (body -> 'input')::jsonb AS input
FROM decision_details;

CREATE VIEW audit.probabilities AS
SELECT d.id AS decision_id, question.key AS question, answer.key AS answer, answer.value::float8 AS probability
FROM decisions d, json_each(d.probabilities) AS question, json_each_text(question.value) AS answer;

CREATE VIEW audit.rows_tried AS
SELECT decision_id, position, step ->> 'rule' AS rule, (step ->> 'matched')::boolean AS matched,
       (step ->> 'value')::float8 AS value, (step ->> 'above')::float8 AS above, (step ->> 'below')::float8 AS below,
       step ->> 'entry' AS entry, coalesce((step ->> 'unanswered')::boolean, false) AS unanswered,
       coalesce((step ->> 'waived')::boolean, false) AS waived
FROM decision_details, json_array_elements(body -> 'trace') WITH ORDINALITY AS tried (step, position);

CREATE VIEW audit.consent AS
SELECT c.id AS consent_id, c.occurred_at, r.person_id AS current_person_id, c.record_id, c.address AS address_hash,
       c.kind, c.channel, c.source, c.wording, c.read_by_model, c.recorded_at, c.recorded_by
FROM consent c LEFT JOIN records r ON r.id = c.record_id;

CREATE VIEW audit.merges AS
SELECT id AS merge_id, merged_at, merged_by, record_id, into_id AS into_record_id, probability, undone_at, undone_by
FROM merges;

CREATE VIEW audit.policy_versions AS
SELECT version AS policy_version, created_at, text, lists::jsonb AS lists FROM policy_versions;

CREATE VIEW audit.policy_activations AS
SELECT id AS activation_id, activated_at, lead(activated_at) OVER (ORDER BY id) AS replaced_at,
       version AS policy_version, author AS activated_by, reason, is_rollback
FROM policy_activations;

CREATE VIEW audit.events AS
SELECT id AS event_id, received_at, source, state, reason FROM events;

CREATE VIEW audit.deliveries AS
SELECT d.id AS delivery_id, d.queued_at, d.decision_id, d.sink, d.state, d.reason, d.external_id,
       tried.attempts, tried.last_attempted_at
FROM deliveries d, LATERAL (
    SELECT count(*) AS attempts, max(attempted_at) AS last_attempted_at FROM delivery_attempts WHERE delivery_id = d.id
) AS tried;

CREATE VIEW audit.accesses AS
SELECT id AS access_id, accessed_at, who AS accessed_by, what, subject_id FROM accesses;

CREATE VIEW audit.erasures AS
SELECT id AS erasure_id, erased_at, erased_by, cause, person_id, counted.decisions_erased, counted.decisions_redacted
FROM erasures, LATERAL (
    SELECT count(*) - count(value) AS decisions_erased, count(value) AS decisions_redacted FROM json_each_text(details)
) AS counted;

CREATE VIEW audit.seals AS
SELECT position, sealed_at, table_name, row_id, digest, hash FROM seals;

-- Roles belong to the whole cluster, so another database may have made this one, even at this moment. A user who may
-- not make it migrates all the same, and docs/audit-sql.md says what an administrator then runs.
BEGIN
    CREATE ROLE leadgate_auditor NOLOGIN;
EXCEPTION WHEN duplicate_object OR unique_violation OR insufficient_privilege THEN
    NULL;
END;
IF to_regrole('leadgate_auditor') IS NOT NULL THEN
    GRANT USAGE ON SCHEMA audit TO leadgate_auditor;
    GRANT SELECT ON ALL TABLES IN SCHEMA audit TO leadgate_auditor;
END IF;
