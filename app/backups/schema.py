"""What of a database is Leadgate's, as PostgreSQL's catalogue has it. The database may be of any version, or empty."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

import asyncpg

from app.errors import ConflictError
from app.store.migrating import known_revisions
from app.store.tables import metadata

TABLES = {*metadata.tables, "pgqueuer", "pgqueuer_log", "pgqueuer_schedules", "pgqueuer_statistics"}
FUNCTIONS = ("refuse_change", "require_erasure", "await_seal")
TYPES = ("pgqueuer_status",)

_COLUMNS = """
    SELECT relname, array_agg(attname ORDER BY attnum) FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relkind IN ('r', 'p') AND relnamespace = to_regnamespace(quote_ident(current_schema()))
        AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY relname ORDER BY relname
"""
_SEQUENCES = """
    SELECT relname, pg_sequence_last_value(pg_class.oid) FROM pg_class JOIN pg_depend ON objid = pg_class.oid
    WHERE relkind = 'S' AND classid = 'pg_class'::regclass AND refobjid = ANY ($1::text[]::regclass[])
"""
_FOREIGN_KEYS = """
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY ($1::text[]::regclass[])
"""
_INDEXES = """
    SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index WHERE NOT indisunique AND indrelid = ANY ($1::text[]::regclass[])
"""
_VIEWS = "SELECT format('audit.%I', viewname) FROM pg_views WHERE schemaname = 'audit'"


async def all_tables(connection: asyncpg.Connection) -> dict[str, list[str]]:
    """With their columns. Those of other programs are among them."""
    return dict(map(tuple, await connection.fetch(_COLUMNS)))


async def our_tables(connection: asyncpg.Connection) -> dict[str, list[str]]:
    return {name: columns for name, columns in (await all_tables(connection)).items() if name in TABLES}


async def revision(connection: asyncpg.Connection) -> str | None:
    """None unless the database is Leadgate's. Other programs use Alembic too, and have tables named `events`."""
    tables = await all_tables(connection)
    if "alembic_version" not in tables or not tables.keys() & {"decision_details", "policy_activations"}:
        return None
    found: str | None = await connection.fetchval("SELECT version_num FROM alembic_version")
    if found and found not in known_revisions():
        raise ConflictError("A later Leadgate has migrated this database. Upgrade this one, or use another database.")
    return found


async def sequences(connection: asyncpg.Connection, tables: Collection[str]) -> dict[str, int]:
    """The last number that each has given out."""
    return {name: last for name, last in await connection.fetch(_SEQUENCES, list(tables)) if last is not None}


async def drop(connection: asyncpg.Connection) -> None:
    """Without CASCADE, so nothing that someone has built on a view or a table goes unnoticed."""
    views = [name for (name,) in await connection.fetch(_VIEWS)]
    try:
        for kind, names in (
            ("VIEW", views),
            ("TABLE", [*await our_tables(connection), "alembic_version"]),
            ("FUNCTION", FUNCTIONS),
            ("TYPE", TYPES),
        ):
            if names:
                await connection.execute(f"DROP {kind} IF EXISTS {', '.join(names)}")
    except asyncpg.DependentObjectsStillExistError as error:
        raise ConflictError(f"Drop what is built on Leadgate's tables and views first:\n{error.detail}") from None


@asynccontextmanager
async def emptied_for_loading(connection: asyncpg.Connection, tables: Collection[str]) -> AsyncIterator[None]:
    """Rows can then come in any order and set off no trigger. Keys are checked and indexes built once, at the end.

    The owner of the tables may do all of this. `session_replication_role` would take a superuser.
    """
    steps = [
        *await connection.fetch(_FOREIGN_KEYS, list(tables)),
        *await connection.fetch(_INDEXES, list(tables)),
        *((f"ALTER TABLE {name} DISABLE TRIGGER USER", f"ALTER TABLE {name} ENABLE TRIGGER USER") for name in tables),
    ]
    await connection.execute("; ".join([*(before for before, _ in steps), f"TRUNCATE {', '.join(tables)}"]))
    yield
    await connection.execute("; ".join([*(after for _, after in steps), f"ANALYZE {', '.join(tables)}"]))
