"""The one connection on which a backup or a restore runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

import asyncpg
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from app.errors import RefusedError
from app.store.database import lone_connection
from app.store.pool import driver_of

# COPY writes values as these say, and a server's own limits are meant for short statements.
_SETTINGS = """
    SET datestyle = ISO; SET intervalstyle = postgres; SET extra_float_digits = 3; SET timezone = UTC;
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET enable_seqscan = on;
    SET row_security = off
"""


class Session(NamedTuple):
    connection: AsyncConnection
    driver: asyncpg.Connection
    """The same connection, for COPY."""

    async def begin(self, mode: str) -> None:
        """SQLAlchemy begins a transaction with its first statement, and only then is the driver within it."""
        await self.connection.execute(text(f"SET TRANSACTION {mode}"))


@asynccontextmanager
async def open_session(url: str, failure: str) -> AsyncIterator[Session]:
    """Whatever is not committed is rolled back. `failure` introduces an error of the database's."""
    async with lone_connection(url) as connection:
        session = Session(connection, driver_of(connection))
        try:
            await session.driver.execute(_SETTINGS)
            yield session
        except (DBAPIError, asyncpg.PostgresError) as error:
            raise RefusedError(f"{failure} PostgreSQL says: {cause_of(error)}.") from None


def cause_of(error: Exception) -> str:
    """Without the further lines, which can quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]
