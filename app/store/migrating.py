"""Running the migrations. Alembic is imported late, since a process that only shows its help has no use for it."""

from importlib.resources import files

from sqlalchemy import Connection
from sqlalchemy.ext.asyncio import AsyncConnection

from app.errors import UnavailableError

_FOLDER = str(files("migrations"))


async def migrate(connection: AsyncConnection, revision: str = "head") -> None:
    """Within the connection's transaction."""
    await connection.run_sync(_upgrade, revision)


def known_revisions() -> set[str]:
    from alembic.script import ScriptDirectory

    return {script.revision for script in ScriptDirectory(_FOLDER).walk_revisions()}


def _upgrade(connection: Connection, revision: str) -> None:
    from alembic import command, util
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", _FOLDER.replace("%", "%%"))
    try:
        command.upgrade(config, revision)
    except util.CommandError as error:
        raise UnavailableError(f"A later Leadgate has migrated this database. Upgrade this one. ({error})") from None
