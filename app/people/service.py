"""What ops can do to people: merge them, undo a merge, give them another owner, and record their consent."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct

from app.audit.decision import Decision
from app.errors import ConflictError, InvalidError
from app.people import follow_ups, leads
from app.people.consent import add_consent, addresses, entries_for
from app.people.follow_ups import changing
from app.people.history import History, history
from app.people.merging import join, split
from app.people.owners import checked_owner
from app.people.records import add_owner, unerased_person_of
from app.routing.service import Router
from pipeline.consent import Channel
from pipeline.lead import Contact
from pipeline.normalising import email_address, mailbox, phone_line, phone_number
from pipeline.normalising.text import storable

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
    async with changing(router) as (transaction, follow_up):
        merge_id = await join(transaction, person_id, into, author)
        if merge_id is None:
            raise ConflictError("These two are one person already.")
        follow_up(follow_ups.MERGE, merge_id)
    return await history(router.database, into)


async def undo_merge(router: Router, merge_id: UUID, author: str) -> list[History]:
    """Returns the person who came off, then the one who stays."""
    async with changing(router) as (transaction, follow_up):
        both = await split(transaction, merge_id, author)
        follow_up(follow_ups.UNDO, merge_id)
    return [await history(router.database, person_id) for person_id in both]


async def reassign(router: Router, person_id: UUID, change: Reassignment, author: str) -> History:
    owner = checked_owner(change.owner, router.policies.active)
    person = await history(router.database, person_id)
    if change.with_account and not person.account_id:
        raise ConflictError("This person is at no stored account. A named account is changed in the policy.")
    async with changing(router) as (transaction, follow_up):
        await transaction.lock_all_people()
        await unerased_person_of(transaction, person.id)
        entry_id = add_owner(transaction, person.id, owner, author)
        if change.with_account and person.account_id:
            add_owner(transaction, person.account_id, owner, author)
        follow_up(follow_ups.REASSIGNMENT, entry_id, note=change.note and storable(change.note))
    return await history(router.database, person.id)


async def record_consent(router: Router, person_id: UUID, change: ConsentChange, author: str) -> History:
    at, source = _time_of(change), storable(change.source).strip()
    if not source:
        raise InvalidError("The source is empty. Say where it was given, such as 'phone call'.")
    person = await history(router.database, person_id)
    async with changing(router) as (transaction, follow_up):
        await transaction.lock_all_people()
        await unerased_person_of(transaction, person.id)
        wording, entry_ids = change.wording and storable(change.wording), []
        for record_id, contact in _contacts(person, change.address):
            entries = entries_for(transaction.hash_key, record_id, contact, change.kind, at, source, change.channel)
            entry_ids += add_consent(transaction, record_id, entries, wording, author)
        if change.kind == "opt_out":
            follow_up(follow_ups.OPT_OUT, entry_ids[0])
    return await history(router.database, person.id)


def reroute(router: Router, owner: str, author: str) -> AsyncIterator[Decision]:
    """Decides afresh each lead of an owner who has left, oldest first. On a rehearsal, it is the preview."""
    address = email_address(owner)
    if address is None or address not in router.policies.active.departed:
        raise ConflictError(f"{owner} is not under departed: in the policy. Add them there first.")
    return leads.route_afresh(router, address, author)


def _time_of(change: ConsentChange) -> datetime:
    now = datetime.now(UTC)
    at = change.occurred_at or now
    at = at if at.tzinfo else at.replace(tzinfo=UTC)
    if at > now + CLOCK_SKEW:
        raise InvalidError("occurred_at lies in the future. Give the time at which the person said it.")
    if at.year < 1970:  # Programs write 0001-01-01 for no time at all, and any opt-in would outrank such an opt-out.
        raise InvalidError("occurred_at lies before 1970. Give the time at which the person said it, or leave it out.")
    return min(at, now)


def _contacts(person: History, address: str | None) -> list[tuple[UUID, Contact]]:
    """Each set of addresses that a change is about, with the first record that gave it."""
    if address is not None:
        return [_contact_at(person, address)]
    first: dict[object, tuple[UUID, Contact]] = {}
    for record in person.records:
        first.setdefault(tuple(addresses(record.contact)) or record.id, (record.id, record.contact))
    return list(first.values())


def _contact_at(person: History, address: str) -> tuple[UUID, Contact]:
    email, phone = email_address(address), phone_number(address, person.contact.country)
    for record in person.records:
        if email and record.contact.email and mailbox(email) == mailbox(record.contact.email):
            return record.id, Contact(email=email)
        if phone and record.contact.phone and phone_line(phone) == phone_line(record.contact.phone):
            return record.id, Contact(phone=phone)
    raise InvalidError(f"That is none of this person's addresses, which are: {', '.join(person.addresses)}.")
