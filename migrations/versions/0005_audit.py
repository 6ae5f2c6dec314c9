"""The hash chain, the records of accesses and erasures, and the views for auditors."""

from pathlib import Path

import sqlalchemy as sa
from alembic import op

from app.errors import UnavailableError

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _create_tables()
    _create_schema()
    # asyncpg takes one statement at a time, and a DO block is one.
    for name in ("0005_guards.sql", "0005_views.sql"):
        statements = Path(__file__).with_name(name).read_text()
        op.get_bind().exec_driver_sql(f"DO $migration$ BEGIN\n{statements}\nEND $migration$")


def _create_schema() -> None:
    asked = sa.text("SELECT to_regnamespace('audit'), has_database_privilege(current_database(), 'CREATE'), user")
    schema, may_create, user = op.get_bind().execute(asked).one()
    if schema is None and not may_create:
        raise UnavailableError(
            f"The database user {user} may not create the schema audit. "
            f'Have the owner of the database run: CREATE SCHEMA audit AUTHORIZATION "{user}"'
        )
    if schema is None:
        op.execute("CREATE SCHEMA audit")


def _create_tables() -> None:
    op.add_column("records", sa.Column("erased_at", sa.DateTime(timezone=True)))
    op.create_index("ix_records_account_id", "records", ["account_id"], postgresql_where="account_id IS NOT NULL")
    op.create_index("decisions_by_owner", "decisions", ["owner", "id"], postgresql_where="owner IS NOT NULL")
    # An erasure holds up every lead, so it must find a person's rows without a scan.
    for table, column in (("match_keys", "record_id"), ("crm_records", "record_id"), ("account_keys", "account_id")):
        op.create_index(f"ix_{table}_{column}", table, [column])
    op.create_table(
        "accesses",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("accessed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("subject_id", sa.Uuid(), index=True),
    )
    op.create_table(
        "erasures",
        sa.Column("id", sa.Uuid(), primary_key=True),
        sa.Column("person_id", sa.Uuid(), index=True),
        sa.Column("erased_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("erased_by", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
    )
    op.create_table(
        "unsealed",
        sa.Column("table_name", sa.Text(), primary_key=True),
        sa.Column("row_id", sa.Text(collation="C"), primary_key=True),
        sa.Column("digest", sa.Text()),
    )
    op.create_table(
        "seals",
        sa.Column("position", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("sealed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("row_id", sa.Text(collation="C"), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
    )
