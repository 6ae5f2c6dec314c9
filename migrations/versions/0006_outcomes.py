"""One narrow index for every search and count of the log, in place of two that did less."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    outcome = ["action", "stage", "rule", "team", "owner", "supersedes"]
    op.create_index("decisions_outcomes", "decisions", ["id"], postgresql_include=outcome)
    op.drop_index("decisions_by_action", "decisions")
    op.drop_index("ix_decisions_person_id", "decisions")  # A person's decisions are found by way of their records.
    # An index answers alone only for rows that have been vacuumed. By default the newest fifth, which most pages are
    # about, may not have been.
    for table in ("decisions", "leads"):
        op.execute(f"ALTER TABLE {table} SET (autovacuum_vacuum_insert_scale_factor = 0.01)")
