"""The active model, as this process runs it."""

import asyncio
import time
from collections.abc import Callable

import structlog

from app.model import versions
from app.monitoring.metrics import stage
from app.store.database import Database
from models.local.bundle import Bundle
from models.local.engines import best_engine
from models.local.model import CORES, LONG_MESSAGE, LocalModel
from models.matching import Matcher
from pipeline.answers import FAILED, Answers
from pipeline.lead import Lead
from pipeline.questions import Questions

PATIENCE = 20
"""Seconds that the model may take over a lead before that goes to review. The wait for a turn does not count."""
RETRY_AFTER = 15
"""Seconds between tries to load a model that would not load."""

log = structlog.get_logger()


class LiveModel:
    """A decider that never raises. While a new version loads, or if it cannot, the one before keeps answering."""

    def __init__(self, database: Database, say: Callable[[str], None]) -> None:
        self._database, self._say = database, say
        self.model: LocalModel | None = None
        self.matcher = Matcher.starter()
        self.problem: str | None = None
        """Why the active version is not the one that answers."""
        self._loaded: str | None = None
        self._retry_at = 0.0
        # Enough to keep its threads busy. The other leads wait here, so a long queue is never taken for a failure.
        self._short_turns, self._long_turns = asyncio.Semaphore(4 * CORES), asyncio.Semaphore(max(1, CORES // 2))

    async def answer(self, lead: Lead, questions: Questions) -> Answers:
        if self.model is None:
            return FAILED
        turn = self._long_turns if len(lead.message or "") > LONG_MESSAGE else self._short_turns
        try:
            with stage("model"):
                async with turn, asyncio.timeout(PATIENCE):
                    return await self.model.answer(lead, questions)
        except Exception:
            log.exception("model.failed")
            return FAILED

    async def refresh(self) -> None:
        version = await versions.active_version(self._database)
        if version == self._loaded or time.monotonic() < self._retry_at:
            return
        bundle = await versions.load(self._database, version)
        self.matcher = bundle.matcher
        try:
            self.model = await asyncio.to_thread(self._load, bundle)
        except Exception as error:
            self.problem, self._retry_at = str(error), time.monotonic() + RETRY_AFTER
            log.error("model.unavailable", version=bundle.version, problem=self.problem)
        else:
            self._loaded, self.problem = version, None
            log.info("model.loaded", version=bundle.version)

    def _load(self, bundle: Bundle) -> LocalModel:
        same_base = self.model and self.model.bundle.manifest.base == bundle.manifest.base
        model = LocalModel(
            bundle, best_engine(bundle, self._say), self.model.text if self.model and same_base else None
        )
        model.read(Lead(message="Ten seats, please."), {})  # The first run is the slowest.
        return model
