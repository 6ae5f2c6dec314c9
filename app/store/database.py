"""The connection to PostgreSQL."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import Any

import asyncpg
import msgspec
from sqlalchemy import Executable, select, text
from sqlalchemy.exc import DBAPIError, InterfaceError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from app.errors import UnavailableError
from app.store import tables
from app.store.migrating import migrate
from app.store.transaction import Result, Transaction

POOL_SIZE = 10
MIGRATION_LOCK = 1
APPLICATION_NAME = "leadgate"
# Plans are cached, and one that scans a table while it is small would go on scanning it when it has grown.
_PLANNER = {"jit": "off", "enable_seqscan": "off"}
_SESSION = _PLANNER | {"application_name": APPLICATION_NAME}
# Classes of SQLSTATE: connection, transaction rolled back, out of resources, and shut down.
_PASSING_STATES = ("08", "40", "53", "57")


class Database:
    def __init__(self, url: str, engine: AsyncEngine, hash_key: bytes) -> None:
        self.url, self.engine, self.hash_key = url, engine, hash_key
        self._reader = engine.execution_options(isolation_level="AUTOCOMMIT")

    async def run(self, statement: Executable, **parameters: Any) -> Result:
        """One statement on its own, which saves the round trips of BEGIN and COMMIT."""
        async with self._reader.connect() as connection:
            return await connection.execute(statement, parameters)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self.engine.begin() as connection:
            transaction = Transaction(connection, self.hash_key)
            yield transaction
            await transaction.flush()

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Transaction]:
        """For reading whole tables as they stood at one moment, while leads go on arriving."""
        async with self.engine.connect() as connection:
            await connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            await connection.execute(text("SET LOCAL enable_seqscan = on"))
            yield Transaction(connection, self.hash_key)

    @asynccontextmanager
    async def rehearsal(self) -> AsyncIterator["Database"]:
        """A database whose transactions, run one at a time, see each other and are all rolled back at the end."""
        async with self.engine.connect() as connection:
            yield _Rehearsal(self, connection)


class _Rehearsal(Database):
    def __init__(self, real: Database, connection: AsyncConnection) -> None:
        super().__init__(real.url, real.engine, real.hash_key)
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
    engine = _engine(url)
    try:
        yield Database(_plain(url), engine, await _prepare(engine))
    finally:
        await engine.dispose()


@asynccontextmanager
async def lone_connection(url: str) -> AsyncIterator[AsyncConnection]:
    """To a database as it is, be it empty or of another version."""
    engine = _engine(url)
    try:
        async with aclosing(await _connect(engine)) as connection:
            yield connection
    finally:
        await engine.dispose()


def _plain(url: str) -> str:
    """asyncpg reads the URL, so it takes what psql takes, `sslmode` included."""
    return url.replace("postgresql+asyncpg:", "postgresql:", 1)


def _engine(url: str) -> AsyncEngine:
    return create_async_engine(
        "postgresql+asyncpg://",
        async_creator=partial(asyncpg.connect, _plain(url), timeout=5, server_settings=_SESSION),
        pool_size=POOL_SIZE,
        max_overflow=0,
        pool_timeout=10,
        hide_parameters=True,
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
    )


def is_passing(error: BaseException) -> bool:
    """Whether the database is down, busy or restarting, so that the same request may succeed later."""
    if isinstance(error, OSError | PoolTimeoutError | InterfaceError | asyncpg.InterfaceError):
        return True
    if isinstance(error, DBAPIError) and error.connection_invalidated:
        return True
    cause = error.orig if isinstance(error, DBAPIError) else error
    return str(getattr(cause, "sqlstate", "")).startswith(_PASSING_STATES)


async def _connect(engine: AsyncEngine) -> AsyncConnection:
    try:
        return await engine.connect()
    except (OSError, ValueError, DBAPIError, asyncpg.PostgresError) as error:
        cause = str(getattr(error, "orig", error)) or "no answer"
        raise UnavailableError(f"Cannot connect to PostgreSQL: {cause}. Check LEADGATE_DATABASE_URL.") from None


async def _prepare(engine: AsyncEngine) -> bytes:
    connection = await _connect(engine)
    try:
        # Of replicas that start together, one migrates and the others then find nothing to do.
        await connection.execute(text(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))
        await migrate(connection)
        hash_key: bytes = (
            await connection.execute(select(tables.secrets.c.value).filter_by(name="hash_key"))
        ).scalar_one()
        await connection.commit()
    finally:
        await connection.close()
    return hash_key
