"""The one whom an erasure or a request for access is about, and all by which they can be told."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

import msgspec
from sqlalchemy import Select, or_, select

from app.people.records import unerased_person_of
from app.store.database import Database
from app.store.tables import crm_records, decisions, events, match_keys, records
from app.store.transaction import Transaction
from pipeline.lead import Contact


class Subject(NamedTuple):
    person_id: UUID | None
    """None for someone who is known only from events that never became a lead."""
    contacts: Sequence[Contact] = ()
    external_ids: frozenset[tuple[str, str]] = frozenset()
    """Each with its source."""


async def subject_of(store: Database | Transaction, record_id: UUID) -> Subject:
    person_id = await unerased_person_of(store, record_id)
    filed = select(records.c.contact, events.c.source, records.c.external_id).join(events)
    rows = (await store.run(filed.where(records.c.person_id == person_id))).all()
    noted = select(*crm_records.c["crm", "external_id"]).where(crm_records.c.record_id.in_(records_of(person_id)))
    ids = [*(row[1:] for row in rows), *await store.run(noted)]
    contacts = list(dict.fromkeys(msgspec.convert(row.contact, Contact) for row in rows))
    return Subject(person_id, contacts, frozenset((source, one) for source, one in ids if one))


async def others_at_their_addresses(database: Database, person_id: UUID, limit: int) -> Sequence[UUID]:
    """People with the same mailbox or number. They may be the same human, whom one erasure would then not remove."""
    own, alike = match_keys.alias(), match_keys.alias()
    sharing = select(alike.c.record_id).join(own, own.c.key == alike.c.key)
    is_an_address = or_(own.c.key.startswith("mailbox:"), own.c.key.startswith("phone:"))
    sharing = sharing.where(own.c.record_id.in_(records_of(person_id)), is_an_address)
    others = select(records.c.person_id).where(records.c.id.in_(sharing), records.c.person_id != person_id)
    return (await database.run(others.distinct().order_by(records.c.person_id).limit(limit))).scalars().all()


def records_of(person_id: UUID) -> Select[UUID]:
    """A lead's id is that of its record, so these are their leads too."""
    return select(records.c.id).filter_by(person_id=person_id).correlate(None)


def decisions_of(person_id: UUID) -> Select[UUID]:
    return select(decisions.c.id).where(decisions.c.lead_id.in_(records_of(person_id))).correlate(None)
