"""What replicas have in common: rate limits and cached answers. Losing it loses nothing."""

import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Protocol


class Shared(Protocol):
    """A lead waits on each of these, so one that has lost its store answers at once as if empty, and never raises."""

    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes, seconds: int) -> None: ...

    async def count(self, key: str, seconds: int) -> int:
        """Adds one and returns the total, which is forgotten `seconds` after it began."""
        ...


class InProcess:
    """For one process. When it is full, the entry that was written longest ago goes."""

    def __init__(self, capacity: int = 10_000, clock: Callable[[], float] = time.monotonic) -> None:
        self._capacity = capacity
        self._clock = clock
        self._entries: OrderedDict[str, tuple[bytes, float]] = OrderedDict()

    async def get(self, key: str) -> bytes | None:
        entry = self._live(key)
        return entry[0] if entry else None

    async def put(self, key: str, value: bytes, seconds: int) -> None:
        self._write(key, value, self._clock() + seconds)

    async def count(self, key: str, seconds: int) -> int:
        before, expires = self._live(key) or (b"0", self._clock() + seconds)
        total = int(before) + 1
        self._write(key, b"%d" % total, expires)
        return total

    def _live(self, key: str) -> tuple[bytes, float] | None:
        entry = self._entries.get(key)
        return entry if entry and entry[1] > self._clock() else None

    def _write(self, key: str, value: bytes, expires: float) -> None:
        self._entries[key] = value, expires
        self._entries.move_to_end(key)
        if len(self._entries) > self._capacity:
            self._entries.popitem(last=False)
