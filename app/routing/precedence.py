"""Who goes first when a process is busy."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from app.store.pool import POOL_SIZE
from models.local.model import CORES

SPARED = 4
"""Connections that a flood of leads leaves to hooks, probes, jobs and the console."""
LIVE_FOR = 10.0
"""Seconds after a live lead in which another is expected."""
LONGEST_WAIT = 1.0
"""Seconds that a stored event gives way at most, since the one before it may be waiting for a remote decider."""


class Precedence:
    def __init__(self) -> None:
        self._connections = asyncio.Semaphore(POOL_SIZE - SPARED)
        self._cores = asyncio.Semaphore(max(1, CORES // 2))
        self._live_until = 0.0

    def live(self) -> asyncio.Semaphore:
        """Held while a lead whose sender is waiting is stored."""
        self._live_until = time.monotonic() + LIVE_FOR
        return self._connections

    @asynccontextmanager
    async def giving_way(self) -> AsyncIterator[None]:
        """Held while a stored event is decided. As long as live leads come, a backlog gets half of the cores."""
        async with AsyncExitStack() as held:
            if time.monotonic() < self._live_until:
                with suppress(TimeoutError):
                    async with asyncio.timeout(LONGEST_WAIT):
                        await held.enter_async_context(self._cores)
            yield
