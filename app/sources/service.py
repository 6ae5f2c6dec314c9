"""The log of events: listing them, and running one again."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from msgspec import Meta, Struct
from sqlalchemy import func, select, update

from app.errors import ConflictError, NotFoundError
from app.jobs import queue
from app.sources.outcomes import EventState
from app.store.database import Database
from app.store.pages import Page, page_of
from app.store.tables import event_bodies, events, leads, records

_LEAD = select(leads.c.id).join_from(leads, records).where(records.c.event_id == events.c.id).limit(1)
_EVENTS = select(
    *events.c["id", "source", "state", "received_at"],
    func.coalesce(event_bodies.c.problem, events.c.reason).label("reason"),
    _LEAD.scalar_subquery().label("lead_id"),
).outerjoin_from(events, event_bodies)


class LoggedEvent(Struct):
    id: UUID
    source: str
    state: EventState
    reason: str | None
    received_at: datetime
    lead_id: UUID | None


class WholeEvent(LoggedEvent):
    body: Annotated[Any, Meta(description="Without secrets. Null once a decision or a record holds what it said.")]


async def listed(database: Database, cursor: UUID | None, limit: int, **filters: object) -> Page[LoggedEvent]:
    return await page_of(database, LoggedEvent, _EVENTS, cursor, limit, **filters)


async def whole(database: Database, event_id: UUID) -> WholeEvent:
    query = _EVENTS.add_columns(event_bodies.c.body)
    if found := (await page_of(database, WholeEvent, query, None, 1, id=event_id)).items:
        return found[0]
    raise NotFoundError(f"There is no event {event_id}.")


async def retry(database: Database, event_id: UUID) -> WholeEvent:
    if not await retry_all(database, id=event_id):
        state = (await whole(database, event_id)).state
        raise ConflictError(f"This event is {state}. Only an unreadable one can be run again.")
    return await whole(database, event_id)


async def retry_all(database: Database, **filters: object) -> int:
    revived = update(events).filter_by(state="unreadable", **filters).values(state="pending")
    async with database.transaction() as transaction:
        rows = sorted(await transaction.run(revived.returning(events.c.id, events.c.source)))
        await queue.enqueue(transaction, [(queue.receive(source), event_id) for event_id, source in rows])
    return len(rows)
