-- The log only grows.

CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON accesses EXECUTE FUNCTION refuse_change();
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON erasures EXECUTE FUNCTION refuse_change();
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON seals EXECUTE FUNCTION refuse_change();
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON policy_versions EXECUTE FUNCTION refuse_change();
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON policy_activations EXECUTE FUNCTION refuse_change();
CREATE TRIGGER only_grows BEFORE UPDATE OR TRUNCATE ON decision_details EXECUTE FUNCTION refuse_change();

CREATE FUNCTION require_erasure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM erasures WHERE id = nullif(current_setting('leadgate.erasure', true), '')::uuid) THEN
        RAISE EXCEPTION 'The table decision_details only grows, except by an erasure: see leadgate people erase.';
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER only_erased BEFORE DELETE ON decision_details EXECUTE FUNCTION require_erasure();

-- Policies, and all that is older than the chain, wait without a digest. Theirs is taken when they are sealed.

CREATE FUNCTION await_seal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO unsealed VALUES (TG_TABLE_NAME, to_json(NEW) ->> TG_ARGV[0]);
    RETURN NULL;
END $$;
CREATE TRIGGER sealed AFTER INSERT ON policy_versions FOR EACH ROW EXECUTE FUNCTION await_seal('version');
CREATE TRIGGER sealed AFTER INSERT ON policy_activations FOR EACH ROW EXECUTE FUNCTION await_seal('id');

INSERT INTO unsealed
SELECT 'decisions', id::text FROM decisions
UNION ALL SELECT 'policy_versions', version FROM policy_versions
UNION ALL SELECT 'policy_activations', id::text FROM policy_activations;
