"""Runs jobs. Any number of workers can share the queue."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

import asyncpg
import structlog
from pgqueuer import Job, Queries, QueueManager, RetryRequested
from pgqueuer.domain.types import QueueManagerId

from app.store.database import is_passing

Handler = Callable[[UUID], Awaitable[None]]

POLL = timedelta(seconds=1)
"""PgQueuer's NOTIFY trigger would serialise the commits of decisions, so it is not installed."""
BUSY_POLL = 0.03
AT_ONCE = 8
"""Of each kind, over all workers. So slow briefs cannot hold up escalations, and no LLM is flooded."""
PRESUMED_DEAD = timedelta(seconds=10)
"""The silence after which a worker's jobs go to another."""
GRACE = 5.0
"""Seconds that running jobs get once the worker is told to stop."""
LONGEST_WAIT = timedelta(minutes=10)
MOST_ATTEMPTS = 160
"""A little over a day."""
_PRUNE = """
    DELETE FROM pgqueuer_log WHERE created < now() - interval '7 days';
    DELETE FROM pgqueuer_statistics WHERE created < now() - interval '7 days'
"""
_GIVE_BACK = "UPDATE pgqueuer SET heartbeat = 'epoch' WHERE queue_manager_id = $1"

log = structlog.get_logger()


class _Eager(QueueManager):
    """Looks again soon for as long as jobs keep coming. At one look a POLL, a backlog would go eight jobs a second."""

    async def fetch_jobs(self, *limits: Any, **named: Any) -> AsyncGenerator[Job, None]:
        busy_until = 0.0
        while True:
            async for job in super().fetch_jobs(*limits, **named):
                busy_until = time.monotonic() + POLL.total_seconds()
                yield job
            if time.monotonic() >= busy_until:
                return
            await asyncio.sleep(BUSY_POLL)

    async def log_failure(self, job: Job, executor: Any, exc: Exception, jbuff: Any) -> None:
        """A job whose retry the database could not record has not failed. It falls silent, and is taken up again."""
        if not is_passing(exc):
            await super().log_failure(job, executor, exc, jbuff)


async def work(database_url: str, handlers: Mapping[str, Handler]) -> None:
    """Runs until it is cancelled, through restarts of the database."""
    worker_id = QueueManagerId(uuid4())
    while True:
        try:
            await _work_while_connected(database_url, handlers, worker_id)
        except Exception as error:
            log.warning("worker.interrupted", error=type(error).__name__)
        await asyncio.sleep(1)


def back_off(failures: int) -> timedelta:
    return min(timedelta(seconds=2 ** min(failures, 12)), LONGEST_WAIT)


async def _work_while_connected(database_url: str, handlers: Mapping[str, Handler], worker_id: QueueManagerId) -> None:
    connection = await asyncpg.connect(database_url, timeout=5, command_timeout=30)
    try:
        # The jobs that it had when the connection broke would fill every slot until it was presumed dead.
        await connection.execute(_GIVE_BACK, worker_id)
        queries = Queries.from_asyncpg_connection(connection)
        manager, running = _Eager(queries), set[asyncio.Timeout]()
        manager.queue_manager_id = worker_id
        for name, handler in handlers.items():
            manager.entrypoint(name, concurrency_limit=AT_ONCE, on_failure="hold")(_retrying(handler, running))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_prune_hourly(queries))
            tasks.create_task(_hurry_when_cancelled(running))
            tasks.create_task(manager.run(dequeue_timeout=POLL, batch_size=AT_ONCE, heartbeat_timeout=PRESUMED_DEAD))
    finally:
        connection.terminate()


async def _prune_hourly(queries: Queries) -> None:
    while True:
        await queries.driver.execute(_PRUNE)
        await asyncio.sleep(3600)


async def _hurry_when_cancelled(running: set[asyncio.Timeout]) -> None:
    """PgQueuer waits for running jobs, and drops any that is cancelled. One that runs out of time is retried."""
    loop = asyncio.get_running_loop()
    try:
        await loop.create_future()
    finally:
        for limit in running:
            limit.reschedule(loop.time() + GRACE)


def _retrying(handler: Handler, running: set[asyncio.Timeout]) -> Callable[[Job], Awaitable[None]]:
    async def run(job: Job) -> None:
        limit = asyncio.timeout(None)
        try:
            async with limit:
                running.add(limit)
                await handler(UUID(bytes=job.payload))
        except RetryRequested:
            raise
        except Exception as error:
            # PgQueuer stores an exception's text, which could quote a lead. Its type is enough.
            cause = type(error).__name__
            log.info("job.failed", job=job.entrypoint, attempt=job.attempts + 1, error=cause)
            if is_passing(error):  # No fault of the job's, however often it has waited for a sink that is down.
                raise RetryRequested(min(back_off(job.attempts + 1), PRESUMED_DEAD), cause) from None
            if job.attempts + 1 >= MOST_ATTEMPTS:
                raise RuntimeError(cause) from None
            raise RetryRequested(back_off(job.attempts + 1), cause) from None
        finally:
            running.discard(limit)

    return run
