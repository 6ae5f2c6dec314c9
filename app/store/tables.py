"""The schema as the code sees it. A test holds it equal to what the migrations build."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    Uuid,
    text,
)

metadata = MetaData()
Moment = DateTime(timezone=True)


def _id() -> Column[Any]:
    return Column("id", Uuid, primary_key=True)


def _needed(name: str, *kind: Any, index: bool = False) -> Column[Any]:
    return Column(name, *kind, nullable=False, index=index)


def _partial_index(table: str, column: str) -> Index:
    return Index(f"ix_{table}_{column}", column, postgresql_where=text(f"{column} IS NOT NULL"))


# What arrived, and what we did

events = Table(
    "events",
    metadata,
    _id(),
    _needed("source", Text),
    Column("idempotency_key", Text),
    _needed("digest", Text),
    _needed("state", Text),
    _needed("received_at", Moment),
    Column("reason", Text),  # Why it is in this state. It quotes nothing that was sent.
    CheckConstraint("state IN ('pending', 'decided', 'updated', 'ignored', 'unreadable')", name="events_state"),
    Index(
        "events_once", "source", "idempotency_key", unique=True, postgresql_where=text("idempotency_key IS NOT NULL")
    ),
    Index("events_undecided", "state", "id", postgresql_where=text("state <> 'decided'")),
    Index("events_by_source", "source", "id", postgresql_where=text("source <> 'api'")),  # Live leads pay nothing.
)

event_bodies = Table(  # Can be erased. A body is kept only until a decision or a record holds what it said.
    "event_bodies",
    metadata,
    Column("event_id", Uuid, ForeignKey("events.id"), primary_key=True),
    _needed("body", JSON),
    Column("problem", Text),  # Why it is unreadable, which may name one of its fields.
)

leads = Table(  # A lead's current state. Its id is that of its record.
    "leads",
    metadata,
    Column("id", Uuid, ForeignKey("records.id"), primary_key=True),
    _needed("decision_id", Uuid, ForeignKey("decisions.id")),
    Column("owner", Text),  # Set while the lead goes ahead.
    _needed("held", Boolean),
    _partial_index("leads", "owner"),
    Index("leads_held", "decision_id", postgresql_where=text("held")),
)

decisions = Table(  # Immutable, and free of personal data.
    "decisions",
    metadata,
    _id(),
    _needed("lead_id", Uuid, index=True),
    _needed("person_id", Uuid),
    Column("supersedes", Uuid, ForeignKey("decisions.id")),
    _needed("decided_at", Moment),
    _needed("action", Text),
    _needed("stage", Text),
    _needed("rule", Text),
    Column("team", Text),
    Column("owner", Text),
    _needed("contact", Text),
    _needed("probabilities", JSON),
    _needed("policy_version", Text, ForeignKey("policy_versions.version")),
    Column("model_version", Text),
    Column("reviewer", Text),
    _needed("details_digest", Text),
    Index("decisions_superseded_once", "supersedes", unique=True, postgresql_where=text("supersedes IS NOT NULL")),
    # A seventh of the table's size. Searches and counts that keep to these columns read nothing else.
    Index("decisions_outcomes", "id", postgresql_include=["action", "stage", "rule", "team", "owner", "supersedes"]),
    Index("decisions_by_rule", "rule", "id"),
    Index("decisions_by_owner", "owner", "id", postgresql_where=text("owner IS NOT NULL")),
)

decision_details = Table(  # Can be erased. SHA-256 of salt and body is the decision's `details_digest`.
    "decision_details",
    metadata,
    Column("decision_id", Uuid, ForeignKey("decisions.id"), primary_key=True),
    Column("mailbox", Text),
    _needed("salt", Text),
    _needed("body", JSON),
    Index("decision_details_by_mailbox", "mailbox", "decision_id"),
)

labels = Table(  # What a person found of a decision's lead. The lead's words are in the decision's details alone.
    "labels",
    metadata,
    _id(),
    _needed("decision_id", Uuid, ForeignKey("decisions.id"), index=True),
    _needed("answers", JSON),  # By question.
    Column("other_record_id", Uuid, index=True),  # With `duplicate` among the answers: the other of the pair.
    Column("was_right", Boolean),  # Set by a spot check only.
    _needed("labelled_at", Moment),
    _needed("labelled_by", Text),
    Index("labels_checked_once", "decision_id", unique=True, postgresql_where=text("was_right IS NOT NULL")),
)

rotations = Table("rotations", metadata, Column("team", Text, primary_key=True), _needed("state", JSON))

# Who is who. A person is a tree of records, linked by merges and named by the id of its root.

records = Table(
    "records",
    metadata,
    _id(),
    _needed("person_id", Uuid, index=True),
    _needed("certainty", Double),  # The product of the probabilities of the merges from here to the root.
    _needed("event_id", Uuid, ForeignKey("events.id"), index=True),
    Column("account_id", Uuid, ForeignKey("accounts.id")),
    Column("external_id", Text),
    _needed("occurred_at", Moment),
    _needed("contact", JSON),
    Column("erased_at", Moment),  # An erased record is empty. It stays, to tie its event to its decisions.
    _partial_index("records", "account_id"),
)

match_keys = Table(
    "match_keys",
    metadata,
    Column("key", Text(collation="C"), primary_key=True),
    Column("record_id", Uuid, ForeignKey("records.id"), primary_key=True, index=True),
)

merges = Table(
    "merges",
    metadata,
    _id(),
    _needed("record_id", Uuid, ForeignKey("records.id"), index=True),
    _needed("into_id", Uuid, ForeignKey("records.id"), index=True),
    _needed("probability", Double),
    _needed("merged_at", Moment),
    _needed("merged_by", Text),
    Column("undone_at", Moment),
    Column("undone_by", Text),
)

accounts = Table("accounts", metadata, _id(), _needed("name", Text))

account_keys = Table(
    "account_keys",
    metadata,
    Column("key", Text(collation="C"), primary_key=True),
    Column("account_id", Uuid, ForeignKey("accounts.id"), primary_key=True, index=True),
)

ownership = Table(  # A ledger: the latest entry of a person's records, or of an account, holds.
    "ownership",
    metadata,
    _id(),
    _needed("subject_id", Uuid, index=True),
    _needed("owner", Text),
    _needed("recorded_at", Moment),
    _needed("recorded_by", Text),
)

consent = Table(  # A ledger. `address` is a keyed hash, so that an opt-out can outlive the erasure of its record.
    "consent",
    metadata,
    _id(),
    Column("record_id", Uuid, ForeignKey("records.id", ondelete="SET NULL"), index=True),
    _needed("address", Text, index=True),
    _needed("kind", Text),
    _needed("channel", Text),
    _needed("occurred_at", Moment),
    _needed("source", Text),
    _needed("read_by_model", Boolean),
    Column("wording", Text),
    _needed("recorded_at", Moment),
    _needed("recorded_by", Text),
)

# For auditors. These tables are free of personal data.

accesses = Table(
    "accesses",
    metadata,
    _id(),
    _needed("accessed_at", Moment),
    _needed("who", Text),
    _needed("what", Text),
    Column("subject_id", Uuid, index=True),
)

erasures = Table(
    "erasures",
    metadata,
    _id(),
    Column("person_id", Uuid, index=True),  # NULL if only the bodies of events were held.
    _needed("erased_at", Moment),
    _needed("erased_by", Text),
    _needed("cause", Text),
    _needed("details", JSON),  # By decision: null if its details are gone, or their digest after a redaction.
)

unsealed = Table(
    "unsealed",
    metadata,
    Column("table_name", Text, primary_key=True),
    Column("row_id", Text(collation="C"), primary_key=True),
    Column("digest", Text),
)

seals = Table(
    "seals",
    metadata,
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    _needed("sealed_at", Moment),
    _needed("table_name", Text),
    _needed("row_id", Text(collation="C")),
    _needed("digest", Text),
    _needed("hash", Text),
)

# Models on other machines

calls = Table(  # Free of personal data.
    "calls",
    metadata,
    _id(),
    _needed("decision_id", Uuid, ForeignKey("decisions.id"), index=True),
    _needed("purpose", Text),
    _needed("name", Text),
    _needed("outcome", Text),
    Column("error", Text),
    _needed("called_at", Moment),
    _needed("host", Text),
    _needed("model", Text),
    _needed("sent", JSON),
    _needed("input_tokens", BigInteger),
    _needed("output_tokens", BigInteger),
    _needed("cost", Double),
    _needed("milliseconds", Double),
    _needed("cached", Boolean),
    Column("request_id", Text),
    _needed("confidence", JSON),
    Column("prompt_version", Text),
    _needed("probabilities", JSON),
    _needed("picks", JSON),
)

calibrations = Table(
    "calibrations",
    metadata,
    Column("decider", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    _needed("temperatures", JSON),
    _needed("fitted_at", Moment),
)

llm_days = Table("llm_days", metadata, Column("day", Date, primary_key=True), _needed("calls", BigInteger))

briefs = Table(
    "briefs",
    metadata,
    Column("lead_id", Uuid, ForeignKey("leads.id"), primary_key=True),
    _needed("note", Text),
    _needed("reply", Text),
    _needed("written_at", Moment),
)

# Sinks and CRMs. These tables are free of personal data.

deliveries = Table(
    "deliveries",
    metadata,
    _id(),
    _needed("sink", Text),
    _needed("decision_id", Uuid, ForeignKey("decisions.id"), index=True),
    _needed("lead_id", Uuid, index=True),
    _needed("state", Text),
    Column("reason", Text),
    Column("external_id", Text),
    _needed("queued_at", Moment),  # A retry by hand starts it anew.
    Column("due_at", Moment),
    CheckConstraint(
        "state IN ('pending', 'delivered', 'confirmed', 'mismatch', 'superseded', 'skipped', 'dead')",
        name="deliveries_state",
    ),
    Index("deliveries_by_state", "state", "id"),
)

delivery_attempts = Table(
    "delivery_attempts",
    metadata,
    _id(),
    _needed("delivery_id", Uuid, ForeignKey("deliveries.id"), index=True),
    _needed("attempted_at", Moment),
    _needed("milliseconds", Double),
    _needed("outcome", Text),
    Column("status", Integer),
    Column("reason", Text),
)

crm_records = Table(  # What a CRM's record held when we last saw it, by which a change is told from an echo.
    "crm_records",
    metadata,
    Column("crm", Text, primary_key=True),
    Column("record_id", Uuid, ForeignKey("records.id"), primary_key=True, index=True),
    Column("external_id", Text),  # NULL while we are creating it. `address`, a keyed hash, then stands for it.
    Column("address", Text),
    Column("owner_id", Text),
    Column("sent_owner_id", Text),
    _needed("opted_out", Boolean),
    Column("modified_at", Moment),
    Column("decision_id", Uuid),
    Index("crm_records_by_id", "crm", "external_id"),
    Index("crm_records_by_address", "crm", "address", postgresql_where=text("address IS NOT NULL")),
)

leases = Table(
    "leases", metadata, Column("name", Text, primary_key=True), _needed("holder", Uuid), _needed("until", Moment)
)

# What the service runs on

policy_versions = Table(
    "policy_versions",
    metadata,
    Column("version", Text, primary_key=True),
    _needed("text", Text),
    _needed("lists", JSON),
    _needed("created_at", Moment),
)

policy_activations = Table(
    "policy_activations",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _needed("version", Text, ForeignKey("policy_versions.version")),
    Column("file", Text),  # Set when it was the watched file that changed.
    Column("reason", Text),
    _needed("is_rollback", Boolean),
    _needed("author", Text),
    _needed("activated_at", Moment),
)

model_versions = Table(
    "model_versions",
    metadata,
    Column("version", Text, primary_key=True),
    _needed("manifest", Text),
    _needed("weights", LargeBinary),
    _needed("note", Text),
    _needed("created_at", Moment),
)

model_activations = Table(
    "model_activations",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("version", Text, ForeignKey("model_versions.version")),  # NULL is the starter model.
    _needed("is_rollback", Boolean),
    _needed("author", Text),
    _needed("activated_at", Moment),
)

api_keys = Table(
    "api_keys",
    metadata,
    _id(),
    _needed("name", Text),
    _needed("role", Text),
    _needed("digest", Text, index=True),
    _needed("created_at", Moment),
    Column("revoked_at", Moment),
    Column("rate_limit", Integer),  # Requests a minute. NULL leaves it to --rate-limit.
    Index("api_keys_named_once", "name", unique=True, postgresql_where=text("revoked_at IS NULL")),
)

secrets = Table("secrets", metadata, Column("name", Text, primary_key=True), _needed("value", LargeBinary))
