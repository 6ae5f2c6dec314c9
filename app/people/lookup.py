"""Finds out what the store knows about a lead."""

from collections import defaultdict
from typing import Literal, NamedTuple
from uuid import UUID

import msgspec
from msgspec.structs import replace
from sqlalchemy import text

from app.people.accounts import ACCOUNTS_BY_KEY, Account, learnt_keys, lookup_keys
from app.people.consent import addresses, hashed
from app.people.records import Link, Record
from app.store.database import Database
from app.store.transaction import Transaction
from models.matching import Matcher, same_mailbox
from pipeline.consent import ConsentEntry
from pipeline.facts import Candidate, Known, Person
from pipeline.identity import Likeness
from pipeline.lead import Contact, Lead

RECORDS_PER_KEY = 20
"""A limit per key, not overall, so that a switchboard number cannot hide the true match."""
UNLIKE = 0.05
AMBIGUOUS = 0.9
"""The most that a likeness counts when a second person fits about as well: the lead is known, but not as whom."""

_RECORDS_BY_KEY = text(f"""
    SELECT key, records.id, person_id, certainty, CAST(contact AS text)
    FROM unnest(CAST(:keys AS text[])) AS wanted (key),
    LATERAL (
        SELECT record_id FROM match_keys WHERE key = wanted.key ORDER BY record_id DESC LIMIT {RECORDS_PER_KEY}
    ) AS filed,
    LATERAL (SELECT * FROM records WHERE id = filed.record_id LIMIT 1) AS records
""")
_ENTRY = "kind, address, channel, occurred_at, source, read_by_model"
_LEDGERS = text(f"""
    SELECT CAST(json_build_object(
        'owner', (
            SELECT owner FROM ownership
            WHERE subject_id = ANY (ARRAY(SELECT id FROM records WHERE person_id = :person_id))
            ORDER BY recorded_at DESC LIMIT 1
        ),
        'of_person', ARRAY(SELECT entry FROM (
            SELECT {_ENTRY} FROM consent
            WHERE record_id = ANY (ARRAY(SELECT id FROM records WHERE person_id = :person_id))
        ) AS entry),
        'of_addresses', ARRAY(SELECT entry FROM (
            SELECT {_ENTRY} FROM consent WHERE address = ANY (CAST(:addresses AS text[]))
        ) AS entry),
        'accounts', ARRAY(SELECT account FROM ({ACCOUNTS_BY_KEY}) AS account)
    ) AS text)
""")

Filed = dict[str, list[Record]]
"""The latest records under each match key."""


class Ledgers(msgspec.Struct):
    owner: str | None
    of_person: tuple[ConsentEntry, ...]
    of_addresses: tuple[ConsentEntry, ...]
    accounts: list[Account]


class Recognition(NamedTuple):
    known: Known
    account: Account | None
    link: Link | None = None
    """To the exact match, or else to the candidate."""


async def recognise(transaction: Transaction, lead: Lead, keys: list[str], matcher: Matcher) -> Recognition:
    """Who a new lead is. The locks that it takes keep the answer true until the transaction ends."""
    await transaction.lock(*keys, *addresses(lead), *learnt_keys(lead))
    filed = await records_by_key(transaction, keys)
    if exact := exact_match(lead, keys, filed):
        record, matched_by = exact
        known, account, _ = await recall(transaction, lead, record.person_id)
        return Recognition(replace(known, matched_by=matched_by), account, Link(record, 1.0))

    likeliest = _likeliest(lead, filed, matcher)
    known, account, _ = await recall(transaction, lead, likeliest[0].into.person_id if likeliest else None)
    if not (likeliest and known.person):
        return Recognition(known, account)
    link, likeness = likeliest
    return Recognition(replace(known, person=None, candidate=Candidate(known.person, likeness)), account, link)


async def recall(transaction: Transaction, contact: Contact, person_id: UUID | None) -> Recognition:
    """Locks a person, and reads the ledgers that bear on a contact who is that person."""
    if person_id:
        await transaction.lock(str(person_id))
    found = await transaction.run(
        _LEDGERS,
        person_id=person_id,
        addresses=[hashed(transaction.hash_key, address) for address in addresses(contact)],
        account_keys=lookup_keys(contact),
    )
    ledgers = msgspec.json.decode(found.scalar_one(), type=Ledgers)
    account = next(iter(ledgers.accounts), None)
    known = Known(
        person=Person(id=person_id, owner=ledgers.owner, consent=ledgers.of_person) if person_id else None,
        consent=ledgers.of_addresses,
        account_owner=account.owner if account else None,
    )
    return Recognition(known, account)


async def records_by_key(store: Database | Transaction, keys: list[str]) -> Filed:
    filed: Filed = defaultdict(list)
    for key, record_id, person_id, certainty, contact in await store.run(_RECORDS_BY_KEY, keys=keys):
        filed[key].append(Record(record_id, person_id, certainty, msgspec.json.decode(contact, type=Contact)))
    return filed


def exact_match(
    contact: Contact, keys: list[str], filed: Filed
) -> tuple[Record, Literal["record id", "e-mail address"]] | None:
    """The CRM's own id, or the same mailbox with no conflicting name."""
    for key in keys:
        records = filed.get(key, [])
        if key.startswith("record:") and records:
            return records[0], "record id"
        if key.startswith("mailbox:") and (record := _behind_mailbox(contact, records)):
            return record, "e-mail address"
    return None


def _behind_mailbox(contact: Contact, records: list[Record]) -> Record | None:
    """Several people may share a mailbox, and a missing name must not make one person of them."""
    if same_name := [record for record in records if record.contact.name == contact.name]:
        return same_name[0]
    others = {record.person_id for record in records if not same_mailbox(contact, record.contact)}
    fitting = [record for record in records if record.person_id not in others]
    fitting = [record for record in fitting if record.contact.name] or fitting
    return fitting[0] if fitting and (contact.name or len({record.person_id for record in fitting}) == 1) else None


def _likeliest(contact: Contact, filed: Filed, matcher: Matcher) -> tuple[Link, Likeness] | None:
    shared_by = {key: len({record.person_id for record in records}) for key, records in filed.items()}
    records = {record.id: record for key in filed if shared_by[key] < RECORDS_PER_KEY for record in filed[key]}
    best: dict[UUID, tuple[Link, Likeness]] = {}
    for record in records.values():
        direct = matcher.compare(contact, record.contact, shared_by)
        # Doubts multiply along the merges to the person's first record, so weak links cannot chain.
        likeness = replace(direct, probability=direct.probability * record.certainty)
        rival = best.get(record.person_id)
        if likeness.probability > (rival[1].probability if rival else UNLIKE):
            best[record.person_id] = Link(record, direct.probability), likeness
    if not best:
        return None
    (link, likeness), *rest = sorted(best.values(), key=lambda found: -found[1].probability)
    if rest and 1 - rest[0][1].probability <= 10 * (1 - likeness.probability):
        likeness = replace(likeness, probability=min(likeness.probability, AMBIGUOUS))
    return link, likeness
