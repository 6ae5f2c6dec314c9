"""Finds the stored person whom a lead is, or is most like."""

from typing import Literal, NamedTuple
from uuid import UUID

import msgspec
from msgspec.structs import replace
from sqlalchemy import text

from app.people.accounts import Account, learnt_keys
from app.people.consent import addresses
from app.people.ledgers import OF_CONTACT, Ledgers, asking_for, recall
from app.people.records import Link, Record, contact_of
from app.store.transaction import Transaction, each
from models.matching import Matcher, same_mailbox
from pipeline.facts import Candidate, Known
from pipeline.identity import Likeness
from pipeline.lead import Contact, Lead

RECORDS_PER_KEY = 20
"""A limit per key, not overall, so that a switchboard number cannot hide the true match."""
UNLIKE = 0.05
AMBIGUOUS = 0.9
"""The most that a likeness counts when a second person fits about as well: the lead is known, but not as whom."""

_FILED = f"""(
    SELECT CAST(coalesce(json_object_agg(wanted.key, latest), '{{}}') AS text)
    FROM {each(":keys")} AS wanted (key),
    LATERAL (
        SELECT json_agg(record ORDER BY id DESC) AS latest
        FROM (SELECT record_id FROM match_keys WHERE key = wanted.key ORDER BY 1 DESC LIMIT {RECORDS_PER_KEY}) AS filed,
        LATERAL (SELECT id, person_id, certainty, contact FROM records WHERE id = record_id LIMIT 1) AS record
    ) AS found
    WHERE latest IS NOT NULL
)"""
_RECORDS_BY_KEY = text(f"SELECT {_FILED}")
# Most leads are strangers, for whom this is all there is to know.
_FIRST_LOOK = text(f"SELECT {_FILED}, CAST(json_build_object({OF_CONTACT}) AS text)")

Filed = dict[str, list[Record]]
"""The latest records under each match key."""


class Recognition(NamedTuple):
    known: Known
    account: Account | None
    link: Link | None = None
    """To the exact match, or else to the candidate."""


async def recognise(transaction: Transaction, lead: Lead, keys: list[str], matcher: Matcher) -> Recognition:
    """Who a new lead is. The locks that it takes keep the answer true until the transaction ends."""
    await transaction.lock(*keys, *addresses(lead), *learnt_keys(lead))
    [[records, of_contact]] = await transaction.fetch(_FIRST_LOOK, keys=keys, **asking_for(transaction, lead))
    filed = msgspec.json.decode(records, type=Filed)
    if exact := exact_match(contact_of(lead), keys, filed):
        record, matched_by = exact
        ledgers = await recall(transaction, lead, record.person_id)
        known = replace(ledgers.known, person=ledgers.person(record.person_id), matched_by=matched_by)
        return Recognition(known, ledgers.account, Link(record, 1.0))
    if likeliest := _likeliest(lead, filed, matcher):
        link, likeness = likeliest
        ledgers = await recall(transaction, lead, link.into.person_id)
        known = replace(ledgers.known, candidate=Candidate(ledgers.person(link.into.person_id), likeness))
        return Recognition(known, ledgers.account, link)
    ledgers = msgspec.json.decode(of_contact, type=Ledgers)
    return Recognition(ledgers.known, ledgers.account)


async def records_by_key(transaction: Transaction, keys: list[str]) -> Filed:
    [[records]] = await transaction.fetch(_RECORDS_BY_KEY, keys=keys)
    return msgspec.json.decode(records, type=Filed)


def exact_match(
    contact: Contact, keys: list[str], filed: Filed
) -> tuple[Record, Literal["record id", "e-mail address"]] | None:
    """The CRM's own id, or the same mailbox with no conflicting name."""
    for key in keys:
        records = filed.get(key, [])
        if key.startswith("record:") and records:
            return _repeated(contact, records) or records[0], "record id"
        if key.startswith("mailbox:") and (record := _behind_mailbox(contact, records)):
            return record, "e-mail address"
    return None


def _behind_mailbox(contact: Contact, records: list[Record]) -> Record | None:
    """Several people may share a mailbox. A name that fits two of them, as an initial or none may, is no match."""
    if repeated := _repeated(contact, records):
        return repeated
    fitting = [record for record in records if record.contact.name == contact.name]
    if not fitting:
        others = {record.person_id for record in records if not same_mailbox(contact, record.contact)}
        fitting = [record for record in records if record.person_id not in others]
        fitting = [record for record in fitting if record.contact.name] or fitting
    return fitting[0] if len({record.person_id for record in fitting}) == 1 else None


def _repeated(contact: Contact, records: list[Record]) -> Record | None:
    return next((record for record in records if record.contact == contact), None)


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
