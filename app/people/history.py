"""A person with all that is held on them."""

from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import ARRAY, Select, Text, Uuid, any_, literal, or_, select

from app.audit import log
from app.audit.decision import Decision
from app.errors import InvalidError
from app.people.consent import addresses, hashed
from app.people.records import person_of, record_key
from app.store import tables
from app.store.database import Database
from models.matching import match_keys
from pipeline.consent import Channel, ConsentEntry, standing
from pipeline.lead import Consent, Contact
from pipeline.normalising import email_address
from pipeline.normalising.text import storable

T = TypeVar("T")

MOST_DECISIONS = 200


class StoredRecord(Struct):
    id: UUID
    source: str
    external_id: str | None
    occurred_at: datetime
    account_id: UUID | None
    contact: Contact
    erased_at: datetime | None


class Merge(Struct):
    id: UUID
    record_id: UUID
    into_id: UUID
    probability: float
    merged_at: datetime
    merged_by: str
    undone_at: datetime | None
    undone_by: str | None


class Ownership(Struct):
    owner: str
    recorded_at: datetime
    recorded_by: str


class LedgerEntry(ConsentEntry, frozen=True, kw_only=True):
    wording: str | None
    recorded_at: datetime
    recorded_by: str


class History(Struct):
    """Lists run from oldest to newest."""

    id: UUID
    contact: Contact
    """Each field as it was last given. A field that a later record leaves out is unchanged."""
    addresses: list[str]
    account_id: UUID | None
    owner: str | None
    consent: dict[Channel, Consent]
    records: list[StoredRecord]
    merges: list[Merge]
    ownership: list[Ownership]
    consent_ledger: list[LedgerEntry]
    decisions: list[Decision]
    """The latest 200. The log has them all."""
    erased_at: datetime | None


async def find_people(database: Database, *, email: str | None, source: str, external_id: str | None) -> list[UUID]:
    """Several people may share a mailbox."""
    key = record_key(source, external_id)
    if email:
        address = email_address(email)
        key = address and match_keys(Contact(email=address))[0]
    if not key:
        raise InvalidError("Give a valid e-mail address, or an external id with its source.")
    filed = select(tables.records.c.person_id).join(tables.match_keys).where(tables.match_keys.c.key == storable(key))
    return list((await database.run(filed.distinct().order_by("person_id"))).scalars())


async def history(database: Database, record_id: UUID) -> History:
    async def rows(kind: type[T], query: Select[Any]) -> list[T]:
        return [msgspec.convert(row, kind, from_attributes=True) for row in await database.run(query)]

    person_id = await person_of(database, record_id)
    t = tables
    sourced = select(t.records, t.events.c.source).join(t.events).order_by(t.records.c.occurred_at, t.records.c.id)
    records = await rows(StoredRecord, sourced.where(t.records.c.person_id == person_id))
    own = {hashed(database.hash_key, address): address for record in records for address in addresses(record.contact)}
    theirs = any_(literal([record.id for record in records], ARRAY(Uuid)))
    linked = or_(t.merges.c.record_id == theirs, t.merges.c.into_id == theirs)
    owned = select(t.ownership).where(t.ownership.c.subject_id == theirs)
    ownership = await rows(Ownership, owned.order_by("recorded_at"))
    bearing = or_(t.consent.c.record_id == theirs, t.consent.c.address == any_(literal(list(own), ARRAY(Text))))
    ledger = await rows(LedgerEntry, select(t.consent).where(bearing).order_by("occurred_at", "id"))
    decided = await log.page(database, log.Filters(person_id=person_id), None, MOST_DECISIONS)
    latest = {field: value for record in records for field, value in msgspec.to_builtins(record.contact).items()}
    return History(
        id=person_id,
        contact=Contact(**latest),
        addresses=list(own.values()),
        account_id=next((record.account_id for record in reversed(records) if record.account_id), None),
        owner=ownership[-1].owner if ownership else None,
        consent={"email": _consent(ledger, "email"), "phone": _consent(ledger, "phone")},
        records=records,
        merges=await rows(Merge, select(t.merges).where(linked).order_by("merged_at")),
        ownership=ownership,
        consent_ledger=[msgspec.structs.replace(e, address=own.get(e.address, e.address)) for e in ledger],
        decisions=decided.items[::-1],
        erased_at=records[0].erased_at,
    )


def _consent(ledger: list[LedgerEntry], channel: Channel) -> Consent:
    found = standing(ledger, channel)
    return "withdrawn" if found.opt_outs else "granted" if found.granted else "not_given"
