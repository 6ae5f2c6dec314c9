"""Writes records with their merges and owners, and finds the person to whom one belongs."""

from datetime import UTC, datetime
from uuid import UUID

from msgspec import Struct
from sqlalchemy import select

from app.errors import ErasedError, NotFoundError
from app.store import tables
from app.store.database import Database
from app.store.ids import new_id
from app.store.tables import merges, ownership, records
from app.store.transaction import Transaction
from models.matching import match_keys
from pipeline.lead import Contact, Lead


class Record(Struct, frozen=True):
    """What one lead or imported row said about who it is."""

    id: UUID
    person_id: UUID
    certainty: float
    contact: Contact


class Link(Struct, frozen=True):
    """A stored record that a new one may be merged into."""

    into: Record
    probability: float


def contact_of(lead: Lead) -> Contact:
    return Contact(**{field: getattr(lead, field) for field in Contact.__struct_fields__})


def record_key(source: str, external_id: str | None) -> str | None:
    return f"record:{source}:{external_id}" if external_id else None


def keys_of(contact: Contact, source: str, external_id: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, [record_key(source, external_id), *match_keys(contact)])))


def add_record(
    transaction: Transaction,
    lead: Lead,
    keys: list[str],
    *,
    event_id: UUID,
    occurred_at: datetime,
    account_id: UUID | None,
    link: Link | None,
    author: str,
) -> Record:
    """Files a record as a new person or, with a link, as one more of a known person's."""
    record_id, contact = new_id(), contact_of(lead)
    person_id, certainty = (link.into.person_id, link.into.certainty * link.probability) if link else (record_id, 1.0)
    transaction.add(
        records,
        id=record_id,
        person_id=person_id,
        certainty=certainty,
        event_id=event_id,
        account_id=account_id,
        external_id=lead.external_id,
        occurred_at=occurred_at,
        contact=contact,
    )
    if link:
        add_merge(transaction, record_id, link.into.id, link.probability, author)
    # Lookups read only so many records per key, and one person's repeats must not crowd out the others.
    repeats = link is not None and link.into.contact == contact
    add_keys(transaction, record_id, [key for key in keys if not repeats or key.startswith("record:")])
    return Record(record_id, person_id, certainty, contact)


def add_keys(transaction: Transaction, record_id: UUID, keys: list[str]) -> None:
    for key in keys:
        transaction.add(tables.match_keys, key=key, record_id=record_id)


def add_merge(transaction: Transaction, record_id: UUID, into_id: UUID, probability: float, author: str) -> UUID:
    merge_id = new_id()
    transaction.add(
        merges,
        id=merge_id,
        record_id=record_id,
        into_id=into_id,
        probability=probability,
        merged_at=datetime.now(UTC),
        merged_by=author,
    )
    return merge_id


def add_owner(transaction: Transaction, subject_id: UUID, owner: str, author: str) -> UUID:
    """`subject_id` is that of a record or an account. Returns the entry's."""
    entry_id = new_id(now := datetime.now(UTC))
    transaction.add(ownership, id=entry_id, subject_id=subject_id, owner=owner, recorded_at=now, recorded_by=author)
    return entry_id


async def person_of(store: Database | Transaction, record_id: UUID) -> UUID:
    """A person's id stays good after they are merged into another, since it is the id of one of their records."""
    person_id: UUID | None = (await store.run(select(records.c.person_id).filter_by(id=record_id))).scalar()
    if person_id is None:
        raise NotFoundError(f"There is no person {record_id}.")
    return person_id


async def unerased_person_of(store: Database | Transaction, record_id: UUID) -> UUID:
    """For whoever would add to what is held on a person. Until a transaction ends, an erasure waits for it."""
    named = select(records.c.erased_at).filter_by(id=record_id).with_for_update(read=True)
    if erased_at := (await store.run(named)).scalar():
        raise ErasedError(f"The person {record_id} was erased on {erased_at:%Y-%m-%d}.")
    return await person_of(store, record_id)
