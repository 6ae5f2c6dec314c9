"""What can become of an event, and moving a pending one there."""

from typing import Literal
from uuid import UUID

from sqlalchemy import delete, update

from app.store.database import Database
from app.store.tables import event_bodies, events
from app.store.transaction import Transaction

EventState = Literal["pending", "decided", "updated", "ignored", "unreadable"]


class SettledError(Exception):
    """Another worker has dealt with the event."""


async def settle(transaction: Transaction, event_id: UUID, state: EventState, reason: str | None = None) -> None:
    """The lock on the event's row is what lets only one worker decide it."""
    await _move(transaction, event_id, state, reason)
    await transaction.run(delete(event_bodies).filter_by(event_id=event_id))


async def keep(database: Database, event_id: UUID, state: EventState, problem: str) -> None:
    """Leaves the body in place, to be looked at or run again."""
    async with database.transaction() as transaction:
        await _move(transaction, event_id, state, None)
        await transaction.run(update(event_bodies).filter_by(event_id=event_id).values(problem=problem))


async def _move(transaction: Transaction, event_id: UUID, state: EventState, reason: str | None) -> None:
    moved = update(events).filter_by(id=event_id, state="pending").values(state=state, reason=reason)
    if not (await transaction.run(moved)).rowcount:
        raise SettledError
