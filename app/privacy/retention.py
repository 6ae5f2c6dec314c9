"""Erases the people of whom nothing has been heard for the retention period."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

import structlog
from msgspec import Struct
from sqlalchemy import Select, func, select

from app.privacy.bodies import erase_bodies
from app.privacy.erasure import erase_person
from app.store.database import Database
from app.store.tables import consent, event_bodies, events, records

EXPIRED = "Its body was erased at the end of the retention period."

log = structlog.get_logger()


class Expiry(Struct):
    people: int
    event_bodies: int


async def overdue(database: Database, days: int) -> Expiry:
    """What `expire` would erase."""
    cutoff = _cutoff(days)
    people = select(func.count()).select_from(_silent_since(cutoff).subquery())
    bodies = select(func.count()).select_from(events.join(event_bodies)).where(events.c.received_at < cutoff)
    return Expiry(*(await database.run(select(people.scalar_subquery(), bodies.scalar_subquery()))).one())


async def expire(database: Database, days: int, author: str) -> Expiry:
    """A person to a transaction, so leads are decided in between. Any number of processes may do it at once."""
    cutoff = _cutoff(days)
    done = Expiry(people=0, event_bodies=await erase_bodies(database, events.c.received_at < cutoff, EXPIRED))
    silent = _silent_since(cutoff)
    for person_id in (await database.run(silent)).scalars().all():
        async with database.transaction() as transaction:
            await transaction.lock_all_people()
            if (await transaction.run(silent.where(records.c.id == person_id))).first():  # They may just have written.
                await erase_person(transaction, person_id, author, "retention")
                done.people += 1
    if done.people or done.event_bodies:
        log.info("retention.applied", people=done.people, event_bodies=done.event_bodies)
    return done


def _cutoff(days: int) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


def _silent_since(cutoff: datetime) -> Select[UUID]:
    theirs = records.alias()
    of_theirs = select(theirs.c.id).where(theirs.c.person_id == records.c.id)
    received = of_theirs.join_from(theirs, events).where(events.c.received_at >= cutoff)
    opted_in = of_theirs.join_from(theirs, consent).where(consent.c.kind == "opt_in", consent.c.recorded_at >= cutoff)
    people = select(records.c.id).where(records.c.id == records.c.person_id, records.c.erased_at.is_(None))
    return people.where(~received.exists(), ~opted_in.exists())
