"""Takes a backup. It migrates nothing, so it can be the step before an upgrade."""

from collections.abc import Callable
from datetime import datetime
from importlib.metadata import version

import asyncpg

from app.audit.access import add_access
from app.backups import policy_files, schema
from app.backups.archive import Archive, Contents, Manifest
from app.backups.session import Session, cause_of, open_session
from app.errors import NotFoundError
from app.settings import Settings
from app.store.transaction import Transaction


async def back_up(settings: Settings, archive: Archive, author: str, warn: Callable[[str], None]) -> None:
    """Every table as it stood at one moment. Leads go on being decided meanwhile."""
    async with open_session(settings.database_url, "No backup was made.") as session:
        driver = session.driver
        await _revision(driver)
        await _note_access(session, author, warn)

        await session.begin("ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        taken_at: datetime = await driver.fetchval("SELECT now()")
        revision, columns = await _revision(driver), await schema.our_tables(driver)
        await driver.execute(f"LOCK {', '.join(columns)} IN ACCESS SHARE MODE")  # Only a migration waits for it.
        tables = {name: await _copy(driver, name, columns[name], archive) for name in columns}
        sequences = await schema.sequences(driver, tables)
        files = await policy_files.gather(driver, settings.policy, warn)
    archive.finish(Manifest(taken_at, version("leadgate"), revision, tables, sequences, list(files)), files)


async def _revision(driver: asyncpg.Connection) -> str:
    if revision := await schema.revision(driver):
        return revision
    raise NotFoundError("This database holds nothing of Leadgate's. Check --database-url or --data-dir.")


async def _note_access(session: Session, author: str, warn: Callable[[str], None]) -> None:
    """A standby takes no writes, nor does a full disk, and neither is a reason to go without a backup."""
    transaction = Transaction(session.connection, hash_key=b"")
    add_access(transaction, author, "leadgate backup")
    try:
        await transaction.flush()
        await session.connection.commit()
    except asyncpg.PostgresError as error:
        warn(f"The log of accesses cannot record this backup: {cause_of(error)}.")


async def _copy(driver: asyncpg.Connection, table: str, columns: list[str], archive: Archive) -> Contents:
    with archive.new_table(table) as member:
        status = await driver.copy_from_table(table, columns=columns, output=member)
    return Contents(columns, rows=int(status.removeprefix("COPY ")))
