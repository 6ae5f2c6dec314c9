"""Puts the facts of past decisions to a draft of the policy. No model runs, and nothing is stored."""

import asyncio
import multiprocessing
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import Text, cast, select

from app.policy import versions
from app.policy.files import Draft
from app.policy.versions import Stored
from app.store.database import Database
from app.store.ids import first_id_at
from app.store.tables import decision_details, decisions
from models.local.model import CORES
from pipeline.facts import Facts
from pipeline.replay import Change, Fate, Logged, replayed

BATCH = 2000
PROCESSES = min(CORES, 8)

# What a person decided would stand under any policy.
_AUTOMATIC = (
    select(*decisions.c["id", "policy_version", *Logged.__struct_fields__], cast(decision_details.c.body, Text))
    .join(decision_details)
    .where(decisions.c.reviewer.is_(None))
    .order_by(decisions.c.id.desc())
)


class Changed(Struct):
    decision_id: UUID
    lead: str | None
    change: Change


class Move(Struct):
    before: Fate
    after: Fate
    decisions: int


class Replay(Struct):
    decisions: int
    changed: int
    become_contactable: int
    need_the_model: int
    moves: list[Move]
    """The most common first."""
    examples: list[Changed]
    """Those that become contactable, then the newest."""

    @property
    def summary(self) -> str:
        parts = [f"{self.changed:,} of {self.decisions:,} decisions would change"]
        if self.changed:
            parts.append(f"{self.become_contactable:,} become contactable")
        if self.need_the_model:
            parts.append(f"{self.need_the_model:,} more skipped the model and would now need it")
        return f"{'; '.join(parts)}."


class _Batch(NamedTuple):
    rows: list[tuple[UUID, str, Logged, str]]
    policies: dict[str, Stored]


class _Body(Struct):
    facts: Facts


async def replay(
    database: Database,
    draft: Draft,
    since: datetime,
    examples: int = 50,
    progress: Callable[[int], None] = lambda _: None,
) -> Replay:
    seen, contactable, shown = 0, 0, list[Changed]()
    moves: Counter[tuple[Fate, Fate | None]] = Counter()
    async for size, found in _compared(_batches(database, since), Stored.of(draft)):
        seen += size
        contactable += sum(one.change.becomes_contactable for one in found)
        moves.update((one.change.before, one.change.after) for one in found)
        shown = sorted(shown + found, key=lambda one: not one.change.becomes_contactable)[:examples]
        progress(seen)
    known = [Move(before, after, count) for (before, after), count in moves.most_common() if after]
    changed = sum(move.decisions for move in known)
    return Replay(seen, changed, contactable, moves.total() - changed, known, shown)


async def _batches(database: Database, since: datetime) -> AsyncIterator[_Batch]:
    policies: dict[str, Stored] = {}
    query = recent = _AUTOMATIC.where(decisions.c.id >= first_id_at(since)).limit(BATCH)
    while rows := (await database.run(query)).all():
        needed = {row.policy_version for row in rows}
        policies = {one: policies.get(one) or await versions.stored(database, one) for one in needed}
        yield _Batch([(id_, version, Logged(*logged), body) for id_, version, *logged, body in rows], policies)
        # Said of both tables, or each batch would pass over the details of all the batches before it.
        query = recent.where(decisions.c.id < rows[-1].id, decision_details.c.decision_id < rows[-1].id)


async def _compared(batches: AsyncIterator[_Batch], draft: Stored) -> AsyncIterator[tuple[int, list[Changed]]]:
    """In order, on every core. Processes take a second to start, so the first batch does without them."""
    loop, waiting = asyncio.get_running_loop(), deque[asyncio.Future[tuple[int, list[Changed]]]]()
    processes = ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn"))
    try:
        async for batch in batches:
            waiting.append(loop.run_in_executor(processes if waiting else None, _changes, batch, draft))
            if len(waiting) > 2 * PROCESSES:
                yield await waiting.popleft()
        while waiting:
            yield await waiting.popleft()
    finally:
        processes.shutdown(wait=False, cancel_futures=True)


def _changes(batch: _Batch, draft: Stored) -> tuple[int, list[Changed]]:
    found, policy = [], versions.parsed(draft)
    own = {version: versions.parsed(texts) for version, texts in batch.policies.items()}
    for decision_id, version, logged, body in batch.rows:
        facts = msgspec.json.decode(body, type=_Body).facts
        if change := replayed(facts, logged, own[version], policy):
            found.append(Changed(decision_id, facts.lead.email or facts.lead.phone, change))
    return len(batch.rows), found
