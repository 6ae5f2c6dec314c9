"""Sees to it that a person's earlier leads follow a change, even if the process dies right after its commit.

Whoever makes the change follows it up at once, so that their caller sees the effect. A job that is committed with the
change stands by, and is withdrawn once that is done. Like any job it carries only an id, that of the change's row.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from uuid import UUID

from sqlalchemy import select, union_all

from app.jobs import queue
from app.people import leads
from app.routing.service import Router
from app.sinks.outbox import Outbox
from app.store.tables import consent, decisions, merges, ownership
from app.store.transaction import Transaction
from pipeline.review import Review

HEAD_START = timedelta(seconds=30)
"""Before the job is due. It does no harm if both run, since a lead that has followed is not decided again."""

MERGE = "follow_merge"
UNDO = "follow_undo"
OPT_OUT = "follow_opt_out"
DOUBT = "follow_doubt"
REASSIGNMENT = "follow_reassignment"
IMPORTED_OPT_OUT = "follow_import"

_CHANGES = union_all(
    select(merges.c.id, merges.c.into_id.label("record_id"), merges.c.merged_by.label("author")),
    select(*consent.c["id", "record_id", "recorded_by"]),
    select(*decisions.c["id", "lead_id", "reviewer"]),
).subquery()


@asynccontextmanager
async def changing(router: Router) -> AsyncIterator[tuple[Transaction, Callable[..., None]]]:
    """Yields a transaction, and a function by which to name what follows its commit."""
    due: list[tuple[str, UUID, dict[str, str | None]]] = []

    def follow_up(job: str, row_id: UUID, **unstored: str | None) -> None:
        """The job would have to do without `unstored`, since the queue holds no personal data."""
        due.append((job, row_id, unstored))

    async with router.database.transaction() as transaction:
        yield transaction, follow_up
        standing_by = [await queue.stand_by(transaction, job, row_id, HEAD_START) for job, row_id, _ in due]
    for job_id, (job, row_id, unstored) in zip(standing_by, due, strict=True):
        await JOBS[job](router, row_id, **unstored)
        await queue.withdraw(router.database, job_id)


async def _follow(after: Callable[[Router, UUID, str], Awaitable[None]], router: Router, row_id: UUID) -> None:
    """The row is a merge, an entry of the consent ledger, or a reviewer's decision. An erasure may have taken it."""
    change = (await router.database.run(select(_CHANGES).filter_by(id=row_id))).first()
    if change and change.record_id:
        await after(router, change.record_id, change.author)


async def _follow_undo(router: Router, merge_id: UUID) -> None:
    merge = (await router.database.run(select(merges).filter_by(id=merge_id))).one()
    for record_id in (merge.record_id, merge.into_id):
        await leads.after_undo(router, record_id, merge.undone_by)


async def _follow_reassignment(router: Router, entry_id: UUID, note: str | None = None) -> None:
    entry = (await router.database.run(select(ownership).filter_by(id=entry_id))).one()
    await leads.hand_over(router, entry.subject_id, Review("assign", entry.owner, note=note), entry.recorded_by)


async def _follow_import(router: Router, entry_id: UUID) -> None:
    """An import tells nobody anything, so these blocks go to no sink."""
    await _follow(leads.after_opt_out, replace(router, outbox=Outbox({})), entry_id)


JOBS: dict[str, Callable[..., Awaitable[None]]] = {
    MERGE: partial(_follow, leads.after_merge),
    UNDO: _follow_undo,
    OPT_OUT: partial(_follow, leads.after_opt_out),
    DOUBT: partial(_follow, leads.after_doubt),
    REASSIGNMENT: _follow_reassignment,
    IMPORTED_OPT_OUT: _follow_import,
}
