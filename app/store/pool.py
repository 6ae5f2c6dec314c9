"""The connections that a process keeps open."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import asyncpg
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

POOL_SIZE = 10
LONGEST_WAIT = 10
"""Seconds until the wait for a connection ends in TimeoutError."""
LONGEST_CLOSING = 2
"""Seconds that a cancellation waits for a database that may hang."""


class _Open(NamedTuple):
    connection: AsyncConnection
    driver: asyncpg.Connection


class Pool:
    """SQLAlchemy's own costs two greenlets and a task for each use, and cannot see what is sent past it to asyncpg."""

    def __init__(self, engine: AsyncEngine) -> None:
        self._engine = engine
        self._places = asyncio.Semaphore(POOL_SIZE)
        self._idle: list[_Open] = []

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[AsyncConnection]:
        """What is not committed on it is rolled back."""
        async with asyncio.timeout(LONGEST_WAIT if self._places.locked() else None):
            await self._places.acquire()
        try:
            connection, driver = taken = await self._take()
            is_clean = False
            try:
                yield connection
            except asyncio.CancelledError:
                # A server process that waits for a lock never notices a closed socket. This stops its statement.
                with suppress(Exception):
                    await driver.close(timeout=LONGEST_CLOSING)
                raise
            except Exception:
                is_clean = await _roll_back(driver)
                raise
            else:
                is_clean = await _roll_back(driver)
            finally:
                if not is_clean:
                    driver.terminate()
                self._idle.append(taken)
        finally:
            self._places.release()

    async def aclose(self) -> None:
        while self._idle:
            await _discard(self._idle.pop())

    async def _take(self) -> _Open:
        """The one that was used last, whose server process has the warmest caches."""
        while self._idle:
            if not (last := self._idle.pop()).driver.is_closed():
                return last
            await _discard(last)
        connection = await self._engine.connect()
        return _Open(connection, driver_of(connection))


def driver_of(connection: AsyncConnection) -> asyncpg.Connection:
    assert connection.sync_connection, "it is open"
    return connection.sync_connection.connection.driver_connection


async def _roll_back(driver: asyncpg.Connection) -> bool:
    """Whether the connection can be used again."""
    if not driver.is_closed() and driver.is_in_transaction():
        with suppress(Exception):
            await driver.execute("ROLLBACK")
    return not (driver.is_closed() or driver.is_in_transaction())


async def _discard(one: _Open) -> None:
    one.driver.terminate()
    await one.connection.invalidate()
    await one.connection.close()
