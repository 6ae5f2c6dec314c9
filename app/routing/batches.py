"""Routes the rows of a file."""

import asyncio
import hashlib
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

import msgspec

from app.audit.decision import Decision
from app.files import Row
from app.routing.events import Event
from app.routing.service import Reading, Router
from models.local.model import CORES
from pipeline.lead import UnreadableLeadError
from pipeline.normalising import storable_fields

READ_AHEAD = 2 * CORES


class Routed(NamedTuple):
    row: Row
    decision: Decision | None = None
    problem: str | None = None
    was_routed: bool = False
    """By an earlier run, whose decision this is."""


async def route_rows(router: Router, rows: Iterable[Row], source: str, file_name: str | None) -> AsyncIterator[Routed]:
    """Commits in the file's order, while the model reads ahead on every core.

    With a `file_name`, a row that an earlier run on a file of that name has decided is not decided again.
    """
    seen: Counter[bytes] = Counter()
    ahead: deque[tuple[Row, asyncio.Task[Reading] | Routed]] = deque()
    try:
        for row in rows:
            ahead.append((row, await _start(router, row, source, file_name, seen)))
            if len(ahead) > READ_AHEAD:
                yield await _finish(router, *ahead.popleft())
        while ahead:
            yield await _finish(router, *ahead.popleft())
    finally:
        for _, started in ahead:
            if isinstance(started, asyncio.Task):
                started.cancel()


async def _start(
    router: Router, row: Row, source: str, file_name: str | None, seen: Counter[bytes]
) -> asyncio.Task[Reading] | Routed:
    if row.problem:
        return Routed(row, problem=row.problem)
    try:
        fields = storable_fields(row.fields)
    except UnreadableLeadError as error:
        return Routed(row, problem=str(error))
    key = None
    if file_name is not None:
        content = msgspec.json.encode([file_name, fields], order="sorted")
        digest = hashlib.blake2b(content, key=router.database.hash_key, digest_size=16).digest()
        seen[digest] += 1  # A row that stands twice in the file is two leads.
        key = f"row:{digest.hex()}:{seen[digest]}"
    event = Event(source, fields, key)
    if decision := await router.answered(event):
        return Routed(row, decision, was_routed=True)
    return asyncio.create_task(router.read(event))


async def _finish(router: Router, row: Row, started: asyncio.Task[Reading] | Routed) -> Routed:
    if isinstance(started, Routed):
        return started
    try:
        return Routed(row, await router.settle(await started))
    except UnreadableLeadError as error:
        return Routed(row, problem=str(error))
