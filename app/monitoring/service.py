"""Answers a scrape."""

import asyncio
import os
import time
from collections.abc import Iterable
from typing import NamedTuple

import structlog
from prometheus_client import REGISTRY, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from app.jobs.handlers import JOBS
from app.monitoring.gauges import gauge, read_gauges
from app.wiring import Services

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that names the folder in which the processes of --workers keep their counts."""
PATIENCE = 3.0
"""Seconds that a scrape waits for the database."""
FRESH_FOR = 1.0
"""Seconds for which a reading is used again. Anyone may scrape, so they must not set the database's load."""

log = structlog.get_logger()


class Scraper:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._reading: asyncio.Task[list[GaugeMetricFamily]] | None = None
        self._stale_at = 0.0

    async def exposition(self) -> bytes:
        """Without the database, it leaves that one's gauges out and says so."""
        services, stored = self._services, await self._stored()
        own = [
            gauge("database_up", "1 if PostgreSQL answered this scrape.", bool(stored)),
            gauge("model_up", "1 if the active model is loaded.", not services.models.problem),
            gauge("policy_refused", "1 if the watched policy file is refused.", bool(services.policies.refused)),
        ]
        if llm := services.router.llm:
            own.append(gauge("llm_calls_budget", "LLM calls that a day allows.", llm.settings.daily_calls))
        return generate_latest(_Collected([*_counted(), *own, *stored]))

    async def _stored(self) -> list[GaugeMetricFamily]:
        """The reading is a task apart, since even cancelling it would wait for a database that hangs."""
        if self._reading is None or (self._reading.done() and time.monotonic() >= self._stale_at):
            self._reading = asyncio.create_task(self._read())
        done, _ = await asyncio.wait([self._reading], timeout=PATIENCE)
        return done.pop().result() if done else []

    async def _read(self) -> list[GaugeMetricFamily]:
        try:
            async with asyncio.timeout(3 * PATIENCE):  # Or a connection that has gone dead would never be given up.
                return await read_gauges(self._services.database, self._services.connections, JOBS)
        except Exception as error:
            log.warning("metrics.failed", error=type(error).__name__)
            return []
        finally:
            self._stale_at = time.monotonic() + FRESH_FOR


class _Collected(NamedTuple):
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def _counted() -> Iterable[Metric]:
    collector = MultiProcessCollector(None) if SHARED_FOLDER in os.environ else REGISTRY  # type: ignore[no-untyped-call]
    return collector.collect()
