"""Keeps all replicas together under a vendor's rate limit."""

import asyncio
import time
from math import ceil

from models.remote.errors import RETRIES, TooSoonError
from models.remote.shared import Shared


class RateLimit:
    """Counts in fixed windows of the wall clock, on which replicas agree without talking. A rate of 0 is no limit."""

    def __init__(self, name: str, per_second: float, shared: Shared) -> None:
        self._name = name
        self._shared = shared
        self._window = ceil(1 / per_second) if per_second else 0
        self._allowed = max(1, int(per_second * self._window))

    async def take_turn(self, patience: float) -> None:
        """Waits for a window with room, unless that takes more than `patience` seconds."""
        while self._window:
            window, elapsed = divmod(time.time(), self._window)
            if await self._shared.count(f"rate:{self._name}:{window:.0f}", self._window + 1) <= self._allowed:
                return
            wait = self._window - elapsed
            if wait > patience:
                raise TooSoonError("was not called, to stay under its rate limit", retries=RETRIES, retry_after=wait)
            patience -= wait
            await asyncio.sleep(wait)
