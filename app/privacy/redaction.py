"""Takes an erased person out of other people's decisions, which stay, and can still be reproduced.

Such a decision holds none of their fields. It can hold their consent entries, and a reviewer's note on the pair.
"""

import secrets
from collections import defaultdict
from uuid import UUID

from msgspec.structs import replace
from sqlalchemy import ARRAY, Select, Text, any_, cast, literal, select, union

from app.audit import log
from app.audit.decision import Details, Entry
from app.people.consent import addresses, hashed
from app.privacy.opt_outs import ERASED, entries_of
from app.privacy.subject import records_of
from app.store.tables import decision_details, decisions, match_keys, merges, records
from app.store.transaction import Transaction
from pipeline.consent import ConsentEntry
from pipeline.facts import Known, Person


async def redactions(transaction: Transaction, person_id: UUID) -> dict[UUID, Details]:
    """The new details of each decision that has to change. Call it while the person's keys are still filed."""
    ids = set((await transaction.run(records_of(person_id))).scalars())
    theirs = await entries_of(transaction, person_id)
    quoting = _leads_quoting(person_id, {*map(str, ids), *(entry.address for entry in theirs)})
    nearby = await log.entries(transaction, decisions.c.lead_id.in_(quoting), limit=None)
    paired = {one.decision.lead_id for one in nearby if _people_in(one.details.facts.known) & ids}
    redacted = {}
    for entry in nearby:
        details = _without_consent(entry.details, theirs, transaction.hash_key)
        if entry.decision.lead_id in paired and _has_note(entry):
            outcome = details.reason.partition(": ")[0]
            details = replace(details, reason=f"{outcome}: by {entry.decision.reviewer}, whose note has been erased.")
        if details != entry.details:
            redacted[entry.decision.id] = details
    return redacted


def _leads_quoting(person_id: UUID, marks: set[str]) -> Select[UUID]:
    """Thousands may share a switchboard, and every lead waits while their decisions are read. So sift them first."""
    has_a_mark = cast(decision_details.c.body, Text).like(any_(literal([f"%{mark}%" for mark in marks], ARRAY(Text))))
    nearby = select(decisions.c.lead_id).join(decision_details).where(decisions.c.lead_id.in_(_nearby(person_id)))
    return nearby.where(has_a_mark).correlate(None)


def _nearby(person_id: UUID) -> Select[UUID]:
    """A lead meets a person only by way of a match key or a merge, even one that has been undone since."""
    own = records_of(person_id)
    linked = union(
        own,
        select(merges.c.into_id).where(merges.c.record_id.in_(own)),
        select(merges.c.record_id).where(merges.c.into_id.in_(own)),
    ).cte()
    filed, alike = match_keys.alias(), match_keys.alias()
    sharing = select(alike.c.record_id).join(filed, filed.c.key == alike.c.key)
    met = union(select(linked), sharing.where(filed.c.record_id.in_(select(linked))))
    others = select(records.c.person_id).where(records.c.id.in_(met), records.c.person_id != person_id)
    return select(records.c.id).where(records.c.person_id.in_(others.correlate(None)))


def _people_in(known: Known) -> set[UUID]:
    return {person.id for person in (known.person, known.candidate and known.candidate.person) if person}


def _has_note(entry: Entry) -> bool:
    return entry.decision.reviewer is not None and f" by {entry.decision.reviewer} (" in entry.details.reason


def _without_consent(details: Details, theirs: set[ConsentEntry], hash_key: bytes) -> Details:
    # Entries at one address must still be at one address, or an opt-in would no longer lift its opt-out.
    own = {address: address for address in (hashed(hash_key, one) for one in addresses(details.facts.lead))}
    stand_ins = defaultdict(lambda: secrets.token_hex(16), own)

    def entries(ledger: tuple[ConsentEntry, ...]) -> tuple[ConsentEntry, ...]:
        return tuple(replace(e, address=stand_ins[e.address], source=ERASED) if e in theirs else e for e in ledger)

    def person(one: Person) -> Person:
        return replace(one, consent=entries(one.consent))

    known, reason = details.facts.known, details.reason
    candidate = known.candidate and replace(known.candidate, person=person(known.candidate.person))
    known = replace(known, person=known.person and person(known.person), candidate=candidate)
    known = replace(known, consent=entries(known.consent))
    if known == details.facts.known:
        return details
    for entry in theirs:
        reason = reason.replace(f"({entry.source})", f"({ERASED})")
    return replace(details, facts=replace(details.facts, known=known), reason=reason)
