"""Sends a person's decisions in the order in which they were made, since a receiver keeps the last that it got."""

from datetime import UTC, datetime

from sqlalchemy import exists, select

from app.audit import log
from app.audit.decision import Entry
from app.connections.errors import NotNowError
from app.connections.service import Messenger
from app.people.records import person_of
from app.sinks.outcomes import SUPERSEDED, Outcome
from app.sinks.service import Delivery
from app.store.database import Database
from app.store.tables import deliveries, records


async def send_in_order(database: Database, messenger: Messenger, delivery: Delivery, entry: Entry) -> Outcome:
    sink, line = messenger
    if await _is_overtaken(database, delivery):
        return SUPERSEDED
    if not sink.SENDS_HISTORY and await log.is_superseded(database, delivery.decision_id):
        return SUPERSEDED
    await _wait_for_earlier(database, delivery)
    await sink.send(line, delivery.id, entry)
    return Outcome("delivered")


async def _is_overtaken(database: Database, delivery: Delivery) -> bool:
    """As one is that died, and is sent again after the lead's next decision has arrived."""
    later = select(deliveries.c.id).filter_by(sink=delivery.sink, lead_id=delivery.lead_id, state="delivered")
    return bool((await database.run(select(exists(later.where(deliveries.c.id > delivery.id))))).scalar())


async def _wait_for_earlier(database: Database, delivery: Delivery) -> None:
    theirs = select(records.c.id).filter_by(person_id=await person_of(database, delivery.lead_id))
    waiting = select(deliveries.c.due_at).filter_by(sink=delivery.sink, state="pending")
    waiting = waiting.where(deliveries.c.lead_id.in_(theirs), deliveries.c.id < delivery.id)
    if first := (await database.run(waiting.order_by(deliveries.c.id).limit(1))).first():
        now = datetime.now(UTC)
        raise NotNowError(
            "An earlier decision on this person goes first.", ((first.due_at or now) - now).total_seconds()
        )
