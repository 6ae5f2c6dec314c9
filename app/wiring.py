"""The one place where the parts are put together."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

import structlog

from app.jobs import queue
from app.jobs.worker import work
from app.keys.limits import RateLimit
from app.keys.service import Keys
from app.model.live import LiveModel
from app.policy.files import PolicyFile, default_policy
from app.policy.live import LivePolicy
from app.policy.versions import last_file
from app.routing.jobs import read_again
from app.routing.service import Router
from app.settings import Settings
from app.store.database import Database, open_database
from pipeline.normalising import host_and_parents, normalise

REFRESH = 0.4
"""Seconds between looks at the policy file and at the active versions."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Services:
    database: Database
    policies: LivePolicy
    models: LiveModel
    router: Router
    keys: Keys
    rate_limit: RateLimit


@asynccontextmanager
async def command_services(settings: Settings, say: Callable[[str], None]) -> AsyncIterator[Services]:
    """For a command that ends. It loads no model: one that needs it calls `models.refresh()`."""
    async with open_database(settings.database_url) as database:
        if settings.policy:
            policies = LivePolicy(database, None)
            await policies.pin(PolicyFile(settings.policy))
        else:
            policies = await started_policies(database, settings, say)
        yield _assemble(settings, database, policies, say)


@asynccontextmanager
async def running_services(settings: Settings) -> AsyncIterator[Services]:
    """For a process that stays: it watches the policy, follows the active model, and runs jobs unless told not to."""
    async with open_database(settings.database_url) as database:
        policies = LivePolicy(database, PolicyFile(settings.policy) if settings.policy else None)
        services = _assemble(settings, database, policies, lambda step: log.info("model.preparing", step=step))
        await asyncio.gather(policies.start(), services.models.refresh(), asyncio.to_thread(_load_tables))
        chores = [_forever(policies.refresh), _forever(services.models.refresh)]
        if settings.jobs:
            chores.append(work(database.url, {queue.READ_AGAIN: partial(read_again, services.router)}))
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield services
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, services.rate_limit.close(), return_exceptions=True)


async def started_policies(database: Database, settings: Settings, say: Callable[[str], None]) -> LivePolicy:
    """Without a named file, the one last applied: an edit counts even if it was saved while nothing was watching."""
    file = settings.policy or await last_file(database) or default_policy(settings.data_dir)
    is_elsewhere = not settings.policy and not file.exists()
    policies = LivePolicy(database, None if is_elsewhere else PolicyFile(file))
    await policies.start()
    if policies.refused:
        say(f"{policies.refused}\nThe last good policy stays active.")
    return policies


def _assemble(settings: Settings, database: Database, policies: LivePolicy, say: Callable[[str], None]) -> Services:
    models = LiveModel(database, say)
    rate_limit = RateLimit(settings.rate_limit, settings.redis_url)
    return Services(database, policies, models, Router(database, policies, models), Keys(database), rate_limit)


async def _forever(refresh: Callable[[], Awaitable[None]]) -> None:
    failing = False
    while True:
        await asyncio.sleep(REFRESH)
        try:
            await refresh()
        except Exception:
            if not failing:
                log.exception("refresh.failed")
            failing = True
        else:
            failing = False


def _load_tables() -> None:
    """Countries and domain endings are read on first use, which should not fall on the first lead."""
    normalise({"country": "Deutschland"})
    host_and_parents("a.example")
