"""Counts and cached answers that replicas share through Redis. Losing it loses nothing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from models.remote import InProcess

PREFIX = "leadgate:"
PATIENCE = 0.25
REST = 5
"""Seconds for which Redis is left alone after it has failed."""

log = structlog.get_logger()


class SharedInRedis:
    """While Redis is down, each process counts and caches for itself."""

    def __init__(self, url: str) -> None:
        self._redis = Redis.from_url(
            url, retry=Retry(NoBackoff(), 1), socket_timeout=PATIENCE, socket_connect_timeout=PATIENCE
        )
        self._own = InProcess()
        self._back_at = 0.0

    async def get(self, key: str) -> bytes | None:
        if self._is_up:
            with self._guarded():
                value = await self._redis.get(PREFIX + key)
                return value if isinstance(value, bytes) else None
        return await self._own.get(key)

    async def put(self, key: str, value: bytes, seconds: int) -> None:
        if self._is_up:
            with self._guarded():
                await self._redis.set(PREFIX + key, value, ex=seconds)
                return
        await self._own.put(key, value, seconds)

    async def count(self, key: str, seconds: int) -> int:
        own = await self._own.count(key, seconds)
        if self._is_up:
            with self._guarded():
                both = self._redis.pipeline()
                both.set(PREFIX + key, 0, ex=seconds, nx=True)
                both.incr(PREFIX + key)
                return max(own, int((await both.execute())[-1]))
        return own

    async def aclose(self) -> None:
        await self._redis.aclose()

    @property
    def _is_up(self) -> bool:
        return time.monotonic() >= self._back_at

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Not only its own: an unknown option in the URL is a TypeError on first use.
            self._back_at = time.monotonic() + REST
            log.warning("redis.unavailable", error=type(error).__name__)
