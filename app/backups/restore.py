"""Restores a backup in one transaction, the migration of an older one included."""

import asyncio
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import asyncpg

from app.audit.access import add_access
from app.backups import carrying, policy_files, schema
from app.backups.archive import Archive
from app.backups.session import Session, open_session
from app.errors import ConflictError, InvalidError
from app.settings import Settings
from app.store.database import APPLICATION_NAME, MIGRATION_LOCK
from app.store.migrating import migrate
from app.store.transaction import Transaction

PATIENCE = 5.0
"""Seconds for the connections of a Leadgate that has just stopped to go."""
# A managed server's own monitors are other users, under other names. Its background processes have no port.
_OTHERS = """
    SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
        AND (application_name = $1 OR usename = session_user AND client_port IS NOT NULL)
"""
_PENDING = "SELECT count(*) FROM deliveries WHERE state = 'pending'"


class Restored(NamedTuple):
    policy_file: Path | None
    carried: carrying.Carried | None
    """None unless it took the place of a later state of the same database."""
    pending_deliveries: int
    warnings: list[str]


async def restore(settings: Settings, archive: Archive, author: str, *, replace: bool) -> Restored:
    """`settings.policy` is the file that `serve` will be told to watch, if any."""
    warnings: list[str] = []
    async with open_session(settings.database_url, "The restore failed.") as session:
        driver = session.driver
        await driver.execute("SELECT pg_advisory_lock($1)", MIGRATION_LOCK)  # A Leadgate that starts from now on waits.
        await _refuse_if_in_use(driver)
        await session.begin("ISOLATION LEVEL READ COMMITTED")

        has_set_aside = await _make_room(session, replace, warnings)
        await migrate(session.connection, archive.manifest.revision)
        await _load(driver, archive)
        await migrate(session.connection)
        if not await driver.fetchval("SELECT to_regrole('leadgate_auditor')"):
            warnings.append("This user may not create the role leadgate_auditor. See docs/audit-sql.md.")

        hash_key = await driver.fetchval("SELECT value FROM secrets WHERE name = 'hash_key'")
        transaction = Transaction(session.connection, hash_key)
        carried = await carrying.carry_over(transaction, author, warnings.append) if has_set_aside else None
        add_access(transaction, author, "leadgate restore")
        await transaction.flush()
        pending = await driver.fetchval(_PENDING)
        with ExitStack() as undo:
            file = await policy_files.put_back(driver, archive.policy_files(), settings, undo, warnings.append)
            if file:
                await policy_files.watch(transaction, file, author)
            await session.connection.commit()
            undo.pop_all()
    return Restored(file, carried, pending, warnings)


async def _refuse_if_in_use(driver: asyncpg.Connection) -> None:
    deadline = time.monotonic() + PATIENCE
    while others := await driver.fetchval(_OTHERS, APPLICATION_NAME):
        if time.monotonic() >= deadline:
            raise ConflictError(
                f"The database is in use (connections: {others}). "
                "Stop every `leadgate serve`, `leadgate worker` and other program that is connected as its user."
            )
        await asyncio.sleep(0.05)


async def _make_room(session: Session, replace: bool, warnings: list[str]) -> bool:
    """Returns whether anything was set aside to be carried over."""
    driver = session.driver
    if not await schema.revision(driver):
        tables = (await schema.all_tables(driver)).keys()
        if taken := sorted(tables & {*schema.TABLES, "alembic_version"}):
            raise ConflictError(f"Use another database. This one has another program's {', '.join(taken)}.")
        if tables and not replace:
            raise ConflictError("This database holds another program's tables. Add --replace to restore beside them.")
        return False
    if not replace:
        raise ConflictError("This database holds Leadgate's data. Add --replace to put the backup in its place.")
    has_set_aside = await carrying.set_aside(session.connection, warnings.append)
    await schema.drop(driver)
    return has_set_aside


async def _load(driver: asyncpg.Connection, archive: Archive) -> None:
    manifest, built = archive.manifest, await schema.our_tables(driver)
    if differing := sorted(built.keys() ^ manifest.tables.keys()):
        raise InvalidError(f"The backup's tables are not those of its version: {', '.join(differing)}.")
    async with schema.emptied_for_loading(driver, built):
        for name, contents in manifest.tables.items():
            with archive.table(name) as member:
                status = await driver.copy_to_table(name, columns=contents.columns, source=member)
            if status != f"COPY {contents.rows}":
                raise InvalidError(f"The backup is damaged: the table {name} should have {contents.rows:,} rows.")
    await driver.executemany("SELECT setval($1::text::regclass, $2)", list(manifest.sequences.items()))
