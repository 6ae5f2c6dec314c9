"""The log of deliveries: listing them with their attempts, and sending one again."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated
from uuid import UUID

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import func, select, update

from app.errors import ConflictError, NotFoundError
from app.jobs import queue
from app.sinks.outcomes import DeliveryState
from app.store.database import Database
from app.store.pages import Page, page_of
from app.store.tables import deliveries, delivery_attempts

_CAN_BE_RETRIED = ("dead", "mismatch")
_COUNTED = select(func.count()).where(delivery_attempts.c.delivery_id == deliveries.c.id).scalar_subquery()
_DELIVERIES = select(deliveries, _COUNTED.label("attempts"))


class Delivery(Struct):
    id: UUID
    sink: str
    decision_id: UUID
    lead_id: UUID
    state: DeliveryState
    reason: str | None
    external_id: Annotated[str | None, Meta(description="The id of the record in the CRM.")]
    queued_at: datetime
    due_at: Annotated[datetime | None, Meta(description="After a failure, when it is tried again.")]
    attempts: int


class Attempt(Struct):
    attempted_at: datetime
    milliseconds: float
    outcome: Annotated[str, Meta(description="`failed`, or the state to which it led.")]
    status: Annotated[int | None, Meta(description="The HTTP status of a refusal.")]
    reason: str | None


async def listed(database: Database, cursor: UUID | None, limit: int, **filters: object) -> Page[Delivery]:
    return await page_of(database, Delivery, _DELIVERIES, cursor, limit, **filters)


async def delivery(database: Database, delivery_id: UUID) -> Delivery:
    if found := (await listed(database, None, 1, id=delivery_id)).items:
        return found[0]
    raise NotFoundError(f"There is no delivery {delivery_id}.")


async def attempts_of(database: Database, delivery_id: UUID) -> list[Attempt]:
    rows = await database.run(select(delivery_attempts).filter_by(delivery_id=delivery_id).order_by("id"))
    return [msgspec.convert(row, Attempt, from_attributes=True) for row in rows]


async def retry(database: Database, delivery_id: UUID) -> Delivery:
    if not await retry_all(database, _CAN_BE_RETRIED, id=delivery_id):
        state = (await delivery(database, delivery_id)).state
        raise ConflictError(f"This delivery is {state}. Only one that is dead or a mismatch can be sent again.")
    return await delivery(database, delivery_id)


async def retry_all(database: Database, states: Sequence[str] = ("dead",), **filters: object) -> int:
    revived = update(deliveries).where(deliveries.c.state.in_(states)).filter_by(**filters)
    revived = revived.values(state="pending", reason=None, queued_at=func.now())
    async with database.transaction() as transaction:
        rows = sorted(await transaction.run(revived.returning(deliveries.c.id, deliveries.c.sink)))
        await queue.enqueue(transaction, [(queue.deliver(sink), delivery_id) for delivery_id, sink in rows])
    return len(rows)
