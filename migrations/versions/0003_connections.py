"""The bodies of events, deliveries with their attempts, and what is known of each CRM's records."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.drop_column("events", "payload")
    op.add_column("events", sa.Column("reason", sa.Text()))
    op.create_index("events_undecided", "events", ["state", "id"], postgresql_where=sa.text("state <> 'decided'"))
    op.create_table(
        "event_bodies",
        sa.Column("event_id", sa.Uuid(), sa.ForeignKey("events.id"), primary_key=True),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.Column("problem", sa.Text()),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("sink", sa.Text(), nullable=False),
        sa.Column("decision_id", sa.Uuid(), sa.ForeignKey("decisions.id"), nullable=False, index=True),
        sa.Column("lead_id", sa.Uuid(), nullable=False, index=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("external_id", sa.Text()),
        sa.Column("queued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.CheckConstraint(
            "state IN ('pending', 'delivered', 'confirmed', 'mismatch', 'superseded', 'skipped', 'dead')",
            name="deliveries_state",
        ),
        sa.Index("deliveries_by_state", "state", "id"),
    )
    op.create_table(
        "delivery_attempts",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("delivery_id", sa.Uuid(), sa.ForeignKey("deliveries.id"), nullable=False, index=True),
        sa.Column("attempted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("milliseconds", sa.Double(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("status", sa.Integer()),
        sa.Column("reason", sa.Text()),
    )
    op.create_table(
        "crm_records",
        sa.Column("crm", sa.Text(), primary_key=True),
        sa.Column("record_id", sa.Uuid(), sa.ForeignKey("records.id"), primary_key=True),
        sa.Column("external_id", sa.Text()),
        sa.Column("address", sa.Text()),
        sa.Column("owner_id", sa.Text()),
        sa.Column("sent_owner_id", sa.Text()),
        sa.Column("opted_out", sa.Boolean(), nullable=False),
        sa.Column("modified_at", sa.DateTime(timezone=True)),
        sa.Column("decision_id", sa.Uuid()),
        sa.Index("crm_records_by_id", "crm", "external_id"),
        sa.Index("crm_records_by_address", "crm", "address", postgresql_where=sa.text("address IS NOT NULL")),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("holder", sa.Uuid(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
    )
