"""The one place where the parts are put together."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import httpx
import structlog

from app.audit.chain import seal
from app.config import Config, read_config
from app.connections.service import Connections
from app.deciders.service import Deciders
from app.jobs.handlers import handlers_for
from app.jobs.worker import work
from app.keys.limits import RateLimit
from app.keys.service import Keys
from app.model.live import LiveModel
from app.policy.files import PolicyFile, default_policy
from app.policy.live import LivePolicy
from app.policy.versions import last_file
from app.privacy.retention import expire
from app.routing.desk import ROUTER
from app.routing.service import Router
from app.settings import Settings
from app.sinks.outbox import Outbox
from app.store.database import Database, open_database
from app.store.redis import SharedInRedis
from models.remote import InProcess, Llm, RemoteDecider, Shared
from pipeline.normalising import host_and_parents, normalise

REFRESH = 0.4
"""Seconds between looks at the policy file and at the active versions."""
SEAL, EXPIRE = 2.0, 3600.0
"""Seconds between sealing the log, and between applying the retention period."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Services:
    database: Database
    policies: LivePolicy
    models: LiveModel
    deciders: Deciders
    router: Router
    keys: Keys
    rate_limit: RateLimit
    connections: Connections
    retention_days: int | None


@asynccontextmanager
async def command_services(settings: Settings, say: Callable[[str], None]) -> AsyncIterator[Services]:
    """For a command that ends. It loads no model: one that needs it calls `models.refresh()`."""
    config = read_config(settings.config)
    async with open_database(settings.database_url) as database:
        if settings.policy:
            policies = LivePolicy(database, None, config.deciders)
            await policies.pin(PolicyFile(settings.policy))
        else:
            policies = await started_policies(database, settings, config, say)
        async with _assembled(settings, config, database, policies, say) as services:
            yield services


@asynccontextmanager
async def running_services(settings: Settings) -> AsyncIterator[Services]:
    """For a process that stays: it watches the policy, follows the active model, and runs jobs unless told not to."""
    config = read_config(settings.config)
    async with open_database(settings.database_url) as database:
        policies = LivePolicy(database, PolicyFile(settings.policy) if settings.policy else None, config.deciders)
        async with _assembled(settings, config, database, policies, _log_step) as services:
            await asyncio.gather(policies.start(), services.models.refresh(), asyncio.to_thread(_load_tables))
            tasks = [asyncio.create_task(chore) for chore in _chores(services, settings)]
            try:
                yield services
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)


async def started_policies(
    database: Database, settings: Settings, config: Config, say: Callable[[str], None]
) -> LivePolicy:
    """Without a named file, the one last applied: an edit counts even if it was saved while nothing was watching."""
    file = settings.policy or await last_file(database) or default_policy(settings.data_dir)
    is_elsewhere = not settings.policy and not file.exists()
    policies = LivePolicy(database, None if is_elsewhere else PolicyFile(file), config.deciders)
    await policies.start()
    if policies.refused:
        say(f"{policies.refused}\nThe last good policy stays active.")
    return policies


@asynccontextmanager
async def _assembled(
    settings: Settings, config: Config, database: Database, policies: LivePolicy, say: Callable[[str], None]
) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        shared: Shared = InProcess()
        if settings.redis_url:
            shared = await stack.enter_async_context(aclosing(SharedInRedis(settings.redis_url)))
        remote, llm = {}, None
        connections = Connections({}, {}, Outbox({}))
        if config.deciders or config.llm or config.sources or config.sinks:
            client = await stack.enter_async_context(httpx.AsyncClient())
            remote = {name: RemoteDecider(name, one, client, shared) for name, one in config.deciders.items()}
            llm = Llm(config.llm, client, shared) if config.llm else None
            connections = Connections.of(config, client, shared)
        models = LiveModel(database, say)
        deciders = Deciders(database, models, remote)
        await deciders.refresh()
        router = Router(database, policies, deciders, llm, connections.outbox)
        rate_limit = RateLimit(settings.rate_limit, shared)
        keys, retention_days = Keys(database), settings.retention_days
        yield Services(database, policies, models, deciders, router, keys, rate_limit, connections, retention_days)


def _chores(services: Services, settings: Settings) -> Iterator[Coroutine[None, None, None]]:
    database = services.database
    for part in (services.policies, services.models, services.deciders):
        yield _forever("refresh", REFRESH, part.refresh)
    if settings.jobs:
        yield work(database.url, handlers_for(services.router, services.connections))
        yield _forever("seal", SEAL, partial(seal, database))
    if settings.jobs and settings.retention_days:
        yield _forever("retention", EXPIRE, partial(expire, database, settings.retention_days, ROUTER))


def _log_step(step: str) -> None:
    log.info("model.preparing", step=step)


async def _forever(name: str, seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
    failing = False
    while True:
        try:
            await chore()
        except Exception:
            if not failing:
                log.exception(f"{name}.failed")
            failing = True
        else:
            failing = False
        await asyncio.sleep(seconds)


def _load_tables() -> None:
    """Countries and domain endings are read on first use, which should not fall on the first lead."""
    normalise({"country": "Deutschland"})
    host_and_parents("a.example")
