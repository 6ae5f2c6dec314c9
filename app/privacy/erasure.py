"""Erases a person. What was decided stays in the log, without anything that says about whom."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

import structlog
from msgspec import Meta, Struct
from sqlalchemy import delete, func, or_, select, update

from app.audit import chain, log
from app.people.records import person_of
from app.privacy.accounts import leave_accounts
from app.privacy.bodies import erase_bodies, events_about
from app.privacy.opt_outs import keep_only_opt_outs
from app.privacy.redaction import redactions
from app.privacy.subject import Subject, decisions_of, records_of, subject_of
from app.routing.events import hide_keys
from app.store import tables as t
from app.store.database import Database
from app.store.ids import new_id
from app.store.transaction import Transaction

Cause = Literal["request", "retention", "crm"]

logger = structlog.get_logger()


class Copy(Struct, frozen=True):
    sink: str
    external_id: str | None


class Erasure(Struct, kw_only=True):
    id: UUID
    person_id: UUID | None
    erased_at: datetime
    decisions_erased: int
    decisions_redacted: Annotated[int, Meta(description="Other people's, from which this person was taken out.")]
    event_bodies_erased: int = 0
    copies: Annotated[list[Copy], Meta(description="Where Leadgate has sent the person. It erases nothing there.")]


async def erase(
    database: Database, subject: Subject, author: str, cause: Cause, asked_by: UUID | None = None
) -> Erasure:
    """`asked_by` is the event that brought the request, which its job has yet to settle."""
    # First, and on its own: a job that is deciding one of these ends before the person is read for the last time.
    about = [event_id for event_id in await events_about(database, subject) if event_id != asked_by]
    bodies = await erase_bodies(database, t.events.c.id.in_(about), log.ERASED)
    async with database.transaction() as transaction:
        await transaction.lock_all_people()
        if subject.person_id:
            erasure = await erase_person(transaction, subject.person_id, author, cause)
        else:
            erasure = _record(transaction, None, author, cause, {}, [])
    erasure.event_bodies_erased = bodies
    logger.info("person.erased", erasure=str(erasure.id), cause=cause)
    return erasure


async def erase_person(transaction: Transaction, record_id: UUID, author: str, cause: Cause) -> Erasure:
    """The caller holds the lock on all people."""
    subject = await subject_of(transaction, record_id)
    person_id = await person_of(transaction, record_id)
    redacted = await redactions(transaction, person_id)
    await leave_accounts(transaction, person_id, subject.contacts)
    await keep_only_opt_outs(transaction, person_id, subject.contacts, author)
    await _empty_records(transaction, person_id)
    copies = await _end_deliveries(transaction, person_id)
    own = (await transaction.run(decisions_of(person_id))).scalars()
    replaced = {decision_id: log.salted(decision_id, details) for decision_id, details in redacted.items()}
    digests = dict.fromkeys(own) | {decision_id: digest for decision_id, (_, digest) in replaced.items()}
    erasure = _record(transaction, person_id, author, cause, digests, copies)

    # The database lets details go only for an erasure that is on record.
    await transaction.flush()
    await transaction.run(select(func.set_config("leadgate.erasure", str(erasure.id), True)))
    decision_id = t.decision_details.c.decision_id
    for which in (decisions_of(person_id), list(replaced)):
        await transaction.run(delete(t.decision_details).where(decision_id.in_(which)))
    for row, _ in replaced.values():
        transaction.add(t.decision_details, **row)
    return erasure


async def _empty_records(transaction: Transaction, person_id: UUID) -> None:
    theirs = records_of(person_id)
    await hide_keys(transaction, select(t.records.c.event_id).filter_by(person_id=person_id))
    for statement in (
        update(t.records).filter_by(person_id=person_id).values(contact={}, external_id=None, erased_at=func.now()),
        update(t.leads).where(t.leads.c.id.in_(theirs)).values(held=False, owner=None),
        delete(t.match_keys).where(t.match_keys.c.record_id.in_(theirs)),
        delete(t.crm_records).where(t.crm_records.c.record_id.in_(theirs)),
        delete(t.briefs).where(t.briefs.c.lead_id.in_(theirs)),
        delete(t.labels).where(t.labels.c.decision_id.in_(decisions_of(person_id))),
        delete(t.labels).where(t.labels.c.other_record_id.in_(theirs)),
    ):
        await transaction.run(statement)


async def _end_deliveries(transaction: Transaction, person_id: UUID) -> list[Copy]:
    """Their jobs then find nothing to do."""
    theirs, state = t.deliveries.c.lead_id.in_(records_of(person_id)), t.deliveries.c.state
    has_arrived = or_(state.in_(("delivered", "confirmed")), t.deliveries.c.external_id.is_not(None))
    sent = select(*t.deliveries.c["sink", "external_id"]).where(theirs, has_arrived).distinct().order_by("sink")
    copies = [Copy(*row) for row in await transaction.run(sent)]
    unsent = update(t.deliveries).where(theirs, state.in_(("pending", "dead", "mismatch")))
    await transaction.run(unsent.values(state="skipped", reason=log.ERASED, due_at=None))
    await transaction.run(update(t.deliveries).where(theirs).values(external_id=None))
    return copies


def _record(
    transaction: Transaction,
    person_id: UUID | None,
    author: str,
    cause: Cause,
    digests: dict[UUID, str | None],
    copies: list[Copy],
) -> Erasure:
    now = datetime.now(UTC)
    row: dict[str, Any] = {"id": new_id(now), "person_id": person_id, "erased_at": now}
    details = {str(decision_id): digest for decision_id, digest in digests.items()}
    chain.append(transaction, t.erasures, **row, erased_by=author, cause=cause, details=details)
    erased = sum(digest is None for digest in digests.values())
    return Erasure(**row, decisions_erased=erased, decisions_redacted=len(digests) - erased, copies=copies)
