"""Labels from reviews and spot checks."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "labels",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("decision_id", sa.Uuid(), sa.ForeignKey("decisions.id"), nullable=False, index=True),
        sa.Column("answers", sa.JSON(), nullable=False),
        sa.Column("other_record_id", sa.Uuid(), index=True),
        sa.Column("was_right", sa.Boolean()),
        sa.Column("labelled_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("labelled_by", sa.Text(), nullable=False),
    )
    op.create_index(
        "labels_checked_once", "labels", ["decision_id"], unique=True, postgresql_where=sa.text("was_right IS NOT NULL")
    )
