"""How many requests each key may make in a minute."""

import time
from collections import Counter

import structlog
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

WINDOW = 60
REDIS_PATIENCE = 0.25
REDIS_REST = 5
"""Seconds for which Redis is left alone after it has failed."""

log = structlog.get_logger()


class RateLimit:
    """Counts in Redis, which replicas share. Without Redis, or while it is down, each process counts for itself."""

    def __init__(self, per_minute: int, redis_url: str | None) -> None:
        self.per_minute = per_minute
        self._redis: Redis | None = None
        if redis_url:
            self._redis = Redis.from_url(
                redis_url,
                socket_timeout=REDIS_PATIENCE,
                socket_connect_timeout=REDIS_PATIENCE,
                retry=Retry(NoBackoff(), 1),
            )
        self._redis_back_at = 0.0
        self._window, self._counts = 0, Counter[str]()

    async def wait_for(self, name: str) -> int:
        """Counts a request. Returns 0 if it may go on, or else the seconds until one may."""
        window, elapsed = divmod(int(time.time()), WINDOW)
        if window != self._window:
            self._window, self._counts = window, Counter()
        self._counts[name] += 1
        count = max(self._counts[name], await self._shared_count(f"leadgate:requests:{window}:{name}"))
        return WINDOW - elapsed if count > self.per_minute else 0

    async def close(self) -> None:
        if self._redis:
            await self._redis.aclose()

    async def _shared_count(self, key: str) -> int:
        if self._redis is None or time.monotonic() < self._redis_back_at:
            return 0
        try:
            both = self._redis.pipeline()
            both.incr(key)
            both.expire(key, 2 * WINDOW)
            count, _ = await both.execute()
        except (RedisError, OSError) as error:
            self._redis_back_at = time.monotonic() + REDIS_REST
            log.warning("redis.unavailable", error=type(error).__name__)
            return 0
        return int(count)
