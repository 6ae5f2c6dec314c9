"""A key's own rate limit, and an index that tells when each source last sent an event."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("rate_limit", sa.Integer))
    op.create_index("events_by_source", "events", ["source", "id"], postgresql_where=sa.text("source <> 'api'"))
