"""What each process counts and times for itself. Prometheus adds up the replicas and workers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import product
from typing import Literal, get_args
from uuid import UUID

from prometheus_client import Counter, Gauge, Histogram
from sqlalchemy import func, select

from app.store.database import Database
from app.store.tables import decisions
from pipeline import verdict

Stage = Literal["rules", "model", "decider", "store", "llm", "delivery"]
Refusal = Literal["capacity", "bodies", "slow_body", "deadline", "stopping", "rate_limit"]

_APP = "leadgate"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 30)
_OF_A_REQUEST = ("method", "path", "status_code", "app_name")

_REQUESTS = Counter("leadgate_requests", "Requests answered.", _OF_A_REQUEST)
_ERRORS = Counter("leadgate_requests_error", "Requests answered with a 5xx status.", _OF_A_REQUEST)
_DURATIONS = Histogram("leadgate_request_duration_seconds", "Time to answer.", _OF_A_REQUEST, buckets=_SECONDS)
_IN_PROGRESS = Gauge(
    "leadgate_requests_in_progress", "Requests that hold a place.", ("path", "app_name"), multiprocess_mode="livesum"
)
_REFUSED = Counter("leadgate_requests_refused", "Requests that met a limit.", ("cause",))
_STAGES = Histogram("leadgate_stage_duration_seconds", "Time in a stage, waits included.", ("stage",), buckets=_SECONDS)
_DECISIONS = Counter("leadgate_decisions", "Decisions, counted as they are sealed.", ("action", "stage"))

# A series that first appears as 1 shows no increase, so each starts at 0.
_refused = {cause: _REFUSED.labels(cause) for cause in get_args(Refusal)}
_stages = {name: _STAGES.labels(name) for name in get_args(Stage)}
for _kind in product(get_args(verdict.Action), get_args(verdict.Stage)):
    _DECISIONS.labels(*_kind)


def stage(name: Stage) -> AbstractContextManager[object]:
    """Times a block, however it ends."""
    timer: AbstractContextManager[object] = _stages[name].time()
    return timer


def in_progress(path: str) -> Gauge:
    return _IN_PROGRESS.labels(path, _APP)


def count_refusal(cause: Refusal) -> None:
    _refused[cause].inc()


def count_answer(method: str, path: str, status: int, seconds: float) -> None:
    requests, durations = _series(method, path, status)
    requests.inc()
    durations.observe(seconds)
    if status >= 500:
        _ERRORS.labels(method, path, status, _APP).inc()


async def count_decisions(database: Database, ids: Sequence[UUID]) -> None:
    """For the sealer, which alone sees each committed decision once, whichever process or command has made it."""
    kind = decisions.c["action", "stage"]
    counted = select(*kind, func.count()).where(decisions.c.id.in_(ids)).group_by(*kind)
    for action, decided_at_stage, count in await database.run(counted):
        _DECISIONS.labels(action, decided_at_stage).inc(count)


@cache
def _series(method: str, path: str, status: int) -> tuple[Counter, Histogram]:
    """Looking a series up by its labels costs more than counting."""
    return _REQUESTS.labels(method, path, status, _APP), _DURATIONS.labels(method, path, status, _APP)
