"""What ops can do to people: merge them, undo a merge, give them another owner, and record their consent."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, select

from app.audit import log
from app.audit.decision import Decision, Entry
from app.errors import ConflictError, InvalidError
from app.people.consent import add_consent, addresses, entries_for, hashed
from app.people.history import History, history
from app.people.merging import join, person_of, split
from app.people.records import add_owner
from app.review.service import checked_owner
from app.routing.desk import DecidedLead
from app.routing.service import Router
from app.store.tables import decisions, leads, records
from app.store.transaction import Transaction
from pipeline.consent import Channel
from pipeline.decide import decide
from pipeline.lead import Contact
from pipeline.normalising import email_address, phone_number
from pipeline.policy import Policy
from pipeline.review import Review, reviewed
from pipeline.verdict import BuiltIn

CLOCK_SKEW = timedelta(minutes=5)
Text = Annotated[str, Meta(min_length=1, max_length=2000)]


class Reassignment(Struct, forbid_unknown_fields=True):
    owner: str
    with_account: Annotated[bool, Meta(description="Also give the owner the account, and so later colleagues.")] = False
    note: Text | None = None


class ConsentChange(Struct, forbid_unknown_fields=True):
    kind: Literal["opt_in", "opt_out"]
    source: Annotated[Text, Meta(description="Where it was given, such as `preference centre` or `phone call`.")]
    channel: Channel = "all"
    address: Annotated[str | None, Meta(description="One of the person's addresses. Left out, all of them.")] = None
    occurred_at: Annotated[datetime | None, Meta(description="When it was given. Left out, now.")] = None
    wording: Text | None = None


async def merge(router: Router, person_id: UUID, into: UUID, author: str) -> History:
    async with router.database.transaction() as transaction:
        if not await join(transaction, person_id, into, author):
            raise ConflictError("These two are one person already.")
        await _follow_person(transaction, into, router.policies.active, f"merged by {author}", author)
    return await history(router.database, into)


async def undo_merge(router: Router, merge_id: UUID, author: str) -> list[History]:
    """Returns the person who came off, then the one who stays."""
    policy, why = router.policies.active, f"a merge was undone by {author}"
    async with router.database.transaction() as transaction:
        came_off, stays = await split(transaction, merge_id, author)
        # A lead that was decided as someone else took that person's owner and consent, so it is decided afresh.
        as_someone_else = decisions.c.person_id != came_off
        for earlier in await _current(transaction, records.c.person_id == came_off, as_someone_else):
            if earlier.decision.rule != BuiltIn.REVIEWER or earlier.decision.action == "assign":
                await _decide_again(transaction, earlier, policy, why, author)
        await _follow_person(transaction, stays, policy, why, author)
    return [await history(router.database, person_id) for person_id in (came_off, stays)]


async def reassign(router: Router, person_id: UUID, change: Reassignment, author: str) -> History:
    policy = router.policies.active
    review = Review("assign", owner=(owner := checked_owner(change.owner, policy)), note=change.note)
    account_id = (await history(router.database, person_id)).account_id if change.with_account else None
    if change.with_account and not account_id:
        raise ConflictError("This person is at no stored account. A named account is changed in the policy.")
    async with router.database.transaction() as transaction:
        await transaction.lock_all_people()
        person_id = await person_of(transaction, person_id)
        for subject_id in filter(None, (person_id, account_id)):
            add_owner(transaction, subject_id, owner, author)
        for earlier in await _current(transaction, records.c.person_id == person_id, leads.c.owner != owner):
            desk = await DecidedLead.open(transaction, earlier)
            if (verdict := decide(desk.facts, policy)).action != "block":
                verdict = reviewed(review, desk.facts, policy, author)
            await desk.record(verdict, policy, author)
    return await history(router.database, person_id)


async def record_consent(router: Router, person_id: UUID, change: ConsentChange, author: str) -> History:
    now = datetime.now(UTC)
    at = change.occurred_at or now
    at = at if at.tzinfo else at.replace(tzinfo=UTC)
    if at > now + CLOCK_SKEW:
        raise InvalidError("occurred_at lies in the future. Give the time at which the person said it.")
    person = await history(router.database, person_id)
    async with router.database.transaction() as transaction:
        await transaction.lock_all_people()
        for record_id, contact in _contacts(person, change, transaction.hash_key):
            entries = entries_for(
                transaction.hash_key, record_id, contact, change.kind, min(at, now), change.source, change.channel
            )
            add_consent(transaction, record_id, entries, change.wording, author)
        if change.kind == "opt_out":
            why = f"an opt-out was recorded by {author}"
            await _follow_person(transaction, person.id, router.policies.active, why, author)
    return await history(router.database, person.id)


async def reroute(router: Router, owner: str, author: str) -> AsyncIterator[Decision]:
    """Decides afresh each lead of an owner who has left, oldest first. On a rehearsal, it is the preview."""
    policy, address = router.policies.active, email_address(owner)
    if address not in policy.departed:
        raise ConflictError(f"{owner} is not under departed: in the policy. Add them there first.")
    theirs = select(leads.c.decision_id).filter_by(owner=address).order_by(leads.c.id)
    for decision_id in (await router.database.run(theirs)).scalars().all():
        try:
            async with router.database.transaction() as transaction:
                earlier = await log.entry(transaction, decision_id)
                decision = await _decide_again(transaction, earlier, policy, f"re-routed by {author}", author)
        except ConflictError:
            continue  # Someone has settled it since the list was made.
        yield decision


def _contacts(person: History, change: ConsentChange, hash_key: bytes) -> list[tuple[UUID, Contact]]:
    """Each set of addresses that the change is about, with the first record that gave it."""
    first: dict[Contact, UUID] = {}
    for record in person.records:
        first.setdefault(Contact(email=record.contact.email, phone=record.contact.phone), record.id)
    if change.address is None:
        return [(record_id, contact) for contact, record_id in first.items()]
    wanted = email_address(change.address) or phone_number(change.address, person.contact.country) or ""
    for contact, record_id in first.items():
        if hashed(hash_key, wanted) in (hashed(hash_key, address) for address in addresses(contact)):
            return [(record_id, Contact(email=wanted) if "@" in wanted else Contact(phone=wanted))]
    raise InvalidError(f"That is none of this person's addresses, which are: {', '.join(person.addresses)}.")


async def _follow_person(transaction: Transaction, person_id: UUID, policy: Policy, why: str, author: str) -> None:
    """Brings the leads that went ahead into line, where the person has since opted out or has another owner."""
    person_id = await person_of(transaction, person_id)
    for earlier in await _current(transaction, records.c.person_id == person_id, leads.c.owner.is_not(None)):
        desk = await DecidedLead.open(transaction, earlier)
        verdict, person = decide(desk.facts, policy), desk.facts.known.person
        if verdict.opted_out or not person or person.owner != earlier.decision.owner:
            await desk.record(replace(verdict, why=f"{why}; {verdict.why}"), policy, author)


async def _decide_again(transaction: Transaction, earlier: Entry, policy: Policy, why: str, author: str) -> Decision:
    desk = await DecidedLead.open(transaction, earlier)
    verdict = decide(desk.facts, policy)
    return await desk.record(replace(verdict, why=f"{why}; {verdict.why}"), policy, author)


async def _current(transaction: Transaction, *conditions: ColumnElement[bool]) -> list[Entry]:
    """The latest decision of each lead that meets the conditions, oldest lead first."""
    await transaction.flush()
    latest = select(decisions.c.id).join_from(leads, decisions).join(records, records.c.id == leads.c.id)
    found = await transaction.run(latest.where(*conditions).order_by(leads.c.id))
    return [await log.entry(transaction, decision_id) for decision_id in found.scalars().all()]
