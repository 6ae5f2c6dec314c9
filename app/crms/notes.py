"""Which of a CRM's records is whose, and what each held when we last saw it."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, and_, or_, select, update
from sqlalchemy.dialects.postgresql import insert

from app.crms.record import CrmRecord, Marks
from app.people.consent import addresses, hashed
from app.people.records import add_keys, record_key, unerased_person_of
from app.store.database import Database
from app.store.tables import crm_records, events, match_keys, records
from app.store.transaction import Transaction
from pipeline.lead import Contact

Store = Database | Transaction


class Note(Struct, frozen=True):
    crm: str
    record_id: UUID
    """Our record that the CRM's belongs with. The person is that record's, through any merge or undo."""
    external_id: str | None = None
    owner_id: str | None = None
    sent_owner_id: str | None = None
    """Noted before a write, since its echo can arrive sooner than its answer."""
    opted_out: bool = False
    modified_at: datetime | None = None
    decision_id: UUID | None = None
    """The newest that was written."""

    def is_behind(self, record: CrmRecord) -> bool:
        return not (self.modified_at and record.modified_at) or self.modified_at < record.modified_at


class Link(NamedTuple):
    record_id: UUID
    external_id: str


async def note_on(store: Store, crm: str, record: CrmRecord, contact: Contact | None = None) -> Note | None:
    """With a contact, a record that we are creating for that address at this moment counts too."""
    noted: ColumnElement[bool] = crm_records.c.external_id.in_(record.ids)
    if address := contact and _address(store, contact):
        noted = or_(noted, crm_records.c.address == address)
    rows = await store.run(select(crm_records).where(crm_records.c.crm == crm, noted).order_by("record_id"))
    notes = [msgspec.convert(row, Note, from_attributes=True) for row in rows]
    if notes:
        return min(notes, key=lambda note: [*record.ids, None].index(note.external_id))
    imported = await filed_under(store, crm, record.ids)
    return await own_note(store, crm, imported[0]) if imported else None


async def own_note(store: Store, crm: str, record_id: UUID) -> Note:
    row = (await store.run(select(crm_records).filter_by(crm=crm, record_id=record_id))).first()
    return msgspec.convert(row, Note, from_attributes=True) if row else Note(crm, record_id)


async def filed_under(store: Store, crm: str, external_ids: list[str]) -> list[UUID]:
    """Our first record under each of these ids, in their order."""
    keys = [record_key(crm, external_id) for external_id in external_ids]
    filed = select(match_keys).where(match_keys.c.key.in_(keys)).order_by(match_keys.c.record_id.desc())
    first = {row.key: row.record_id for row in await store.run(filed)}
    return [first[key] for key in keys if key in first]


async def links_of(database: Database, crm: str, person_id: UUID) -> list[Link]:
    """The person's records in this CRM, oldest first: those that we have seen, and those that were imported."""
    noted = and_(crm_records.c.record_id == records.c.id, crm_records.c.crm == crm)
    theirs = select(records.c.id, records.c.external_id, events.c.source, crm_records.c.external_id)
    theirs = theirs.join_from(records, events).outerjoin(crm_records, noted).where(records.c.person_id == person_id)
    rows = await database.run(theirs.order_by(records.c.id))
    return [Link(record_id, seen or own) for record_id, own, source, seen in rows if seen or (own and source == crm)]


async def note_seen(transaction: Transaction, note: Note, record: CrmRecord, *, is_current: bool = False) -> None:
    """An event may be older than what is noted. A record that `is_current` was read under its lease."""
    said = {"owner_id": record.marks.owner_id, "opted_out": record.marks.opted_out, "modified_at": record.modified_at}
    await _write(transaction, note, external_id=record.id, address=None)
    if news := {column: value for column, value in said.items() if value is not None}:
        seen = update(crm_records).filter_by(crm=note.crm, record_id=note.record_id).values(news)
        if record.modified_at and not is_current:
            seen = seen.where(or_(crm_records.c.modified_at.is_(None), crm_records.c.modified_at < record.modified_at))
        await transaction.run(seen)
    if note.external_id != record.id:
        add_keys(transaction, note.record_id, list(filter(None, [record_key(note.crm, record.id)])))


async def note_creating(database: Database, note: Note, contact: Contact, marks: Marks) -> None:
    await _write(database, note, external_id=None, address=_address(database, contact), **_sent(marks))


async def note_writing(store: Store, note: Note, changes: Marks) -> None:
    await _write(store, note, **_sent(changes))


async def note_written(store: Store, note: Note, decision_id: UUID) -> None:
    await _write(store, note, sent_owner_id=None, decision_id=max(decision_id, note.decision_id or decision_id))


def _sent(marks: Marks) -> dict[str, Any]:
    """Noted before the call, so that our own marks are never read back as the CRM's."""
    return {"sent_owner_id": marks.owner_id} | ({"opted_out": True} if marks.opted_out else {})


async def _write(store: Store, note: Note, **columns: Any) -> None:
    await unerased_person_of(store, note.record_id)
    row = insert(crm_records).values({"crm": note.crm, "record_id": note.record_id, "opted_out": False} | columns)
    await store.run(row.on_conflict_do_update(crm_records.primary_key, set_=columns))


def _address(store: Store, contact: Contact) -> str | None:
    return next((hashed(store.hash_key, address) for address in addresses(contact)), None)
