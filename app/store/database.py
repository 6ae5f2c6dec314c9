"""The connection to PostgreSQL."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import Any

import asyncpg
import msgspec
from sqlalchemy import Executable, NullPool, select, text
from sqlalchemy.exc import DBAPIError, InterfaceError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from app.errors import UnavailableError
from app.store import tables
from app.store.migrating import migrate
from app.store.pool import Pool, driver_of
from app.store.transaction import Result, Transaction

MIGRATION_LOCK = 1
APPLICATION_NAME = "leadgate"
# Plans are cached, and one that scans a table while it is small would go on scanning it when it has grown.
_PLANNER = {"jit": "off", "enable_seqscan": "off"}
_SESSION = _PLANNER | {"application_name": APPLICATION_NAME}
# Classes of SQLSTATE: connection, transaction rolled back, out of resources, and shut down.
_PASSING_STATES = ("08", "40", "53", "57")


class Database:
    def __init__(self, url: str, pool: Pool, hash_key: bytes) -> None:
        self.url, self.pool, self.hash_key = url, pool, hash_key

    async def run(self, statement: Executable, **parameters: Any) -> Result:
        """One statement on its own, which saves the round trips of BEGIN and COMMIT."""
        async with self.pool.connection() as connection:
            return await connection.execute(statement, parameters)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self.pool.connection() as connection:
            transaction = Transaction(connection, self.hash_key, begin="BEGIN")
            yield transaction
            await transaction.flush()
            await (await transaction.driver()).execute("COMMIT")

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Transaction]:
        """For reading whole tables as they stood at one moment, while leads go on arriving."""
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = on"
        async with self.pool.connection() as connection:
            yield Transaction(connection, self.hash_key, begin=begin)

    @asynccontextmanager
    async def rehearsal(self) -> AsyncIterator["Database"]:
        """A database whose transactions, run one at a time, see each other and are all rolled back at the end."""
        async with self.pool.connection() as connection:
            await driver_of(connection).execute("BEGIN")
            yield _Rehearsal(self, connection)


class _Rehearsal(Database):
    def __init__(self, real: Database, connection: AsyncConnection) -> None:
        super().__init__(real.url, real.pool, real.hash_key)
        self._connection = connection
        self._rotations: dict[str, Any] = {}

    async def run(self, statement: Executable, **parameters: Any) -> Result:
        return await self._connection.execute(statement, parameters)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        transaction = Transaction(self._connection, self.hash_key, self._rotations)
        yield transaction
        await transaction.flush()


@asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    """Connects and migrates."""
    async with lone_connection(url) as connection:
        hash_key = await _prepare(connection)
    # A `Transaction` sends BEGIN itself, together with its first locks.
    async with aclosing(Pool(_engine(url, isolation_level="AUTOCOMMIT"))) as pool:
        yield Database(_plain(url), pool, hash_key)


@asynccontextmanager
async def lone_connection(url: str) -> AsyncIterator[AsyncConnection]:
    """To a database as it is, be it empty or of another version."""
    async with aclosing(await _connect(_engine(url))) as connection:
        yield connection


def _plain(url: str) -> str:
    """asyncpg reads the URL, so it takes what psql takes, `sslmode` included."""
    return url.replace("postgresql+asyncpg:", "postgresql:", 1)


def _engine(url: str, **options: str) -> AsyncEngine:
    return create_async_engine(
        "postgresql+asyncpg://",
        async_creator=partial(asyncpg.connect, _plain(url), timeout=5, server_settings=_SESSION),
        poolclass=NullPool,
        hide_parameters=True,
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
        **options,
    )


def is_passing(error: BaseException) -> bool:
    """Whether the database is down, busy or restarting, so that the same request may succeed later."""
    if isinstance(error, OSError | InterfaceError):
        return True
    if isinstance(error, asyncpg.InterfaceError | asyncpg.InternalClientError):  # The server has just hung up.
        return True
    if isinstance(error, DBAPIError) and error.connection_invalidated:
        return True
    return sqlstate(error).startswith(_PASSING_STATES)


def sqlstate(error: BaseException) -> str:
    """PostgreSQL's code for an error, be it from SQLAlchemy or straight from asyncpg. Empty for any other."""
    return getattr(error.orig if isinstance(error, DBAPIError) else error, "sqlstate", None) or ""


async def _connect(engine: AsyncEngine) -> AsyncConnection:
    try:
        return await engine.connect()
    except (OSError, ValueError, DBAPIError, asyncpg.PostgresError) as error:
        cause = str(getattr(error, "orig", error)) or "no answer"
        raise UnavailableError(f"Cannot connect to PostgreSQL: {cause}. Check LEADGATE_DATABASE_URL.") from None


async def _prepare(connection: AsyncConnection) -> bytes:
    # Of replicas that start together, one migrates and the others then find nothing to do.
    await connection.execute(text(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))
    await migrate(connection)
    stored = await connection.execute(select(tables.secrets.c.value).filter_by(name="hash_key"))
    hash_key: bytes = stored.scalar_one()
    await connection.commit()
    return hash_key
