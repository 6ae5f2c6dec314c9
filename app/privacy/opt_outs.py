"""What an erasure leaves of the consent ledger: enough to keep an opted-out person blocked, and no word of theirs."""

from collections.abc import Sequence
from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, delete, or_, select, update

from app.people.consent import add_consent, addresses, entries_for, hashed
from app.privacy.subject import records_of
from app.store.tables import consent
from app.store.transaction import Transaction
from pipeline.consent import ConsentEntry, standing
from pipeline.lead import Contact

ERASED = "erased"


async def entries_of(transaction: Transaction, person_id: UUID) -> set[ConsentEntry]:
    return await _entries(transaction, consent.c.record_id.in_(records_of(person_id)))


async def keep_only_opt_outs(
    transaction: Transaction, person_id: UUID, contacts: Sequence[Contact], author: str
) -> None:
    hashes = {hashed(transaction.hash_key, address) for contact in contacts for address in addresses(contact)}
    own, theirs = await entries_of(transaction, person_id), consent.c.record_id.in_(records_of(person_id))
    bearing = own | await _entries(transaction, consent.c.address.in_(hashes))

    # An opt-in stays beside the opt-out that it lifted, or that one would hold again.
    objected = {entry.address for entry in bearing if entry.kind == "opt_out"}
    needless = or_(consent.c.kind == "ticked", consent.c.address.not_in(objected))
    await transaction.run(delete(consent).where(theirs, needless))
    await transaction.run(update(consent).where(theirs).values(source=ERASED, wording=None))

    # An opt-out reached their other addresses by way of the person, who will be gone. So each gets one of its own.
    in_force = {*standing(bearing, "email").opt_outs, *standing(bearing, "phone").opt_outs}
    covered = {(entry.address, entry.channel) for entry in in_force}
    for opt_out in sorted(in_force & own, key=lambda entry: entry.occurred_at):
        for contact in filter(addresses, contacts):
            at, channel = opt_out.occurred_at, opt_out.channel
            spread = entries_for(transaction.hash_key, person_id, contact, "opt_out", at, ERASED, channel)
            news = [entry for entry in spread if not covered & {(entry.address, entry.channel), (entry.address, "all")}]
            add_consent(transaction, person_id, news, None, author)
            covered |= {(entry.address, entry.channel) for entry in news}


async def _entries(transaction: Transaction, which: ColumnElement[bool]) -> set[ConsentEntry]:
    rows = await transaction.run(select(consent).where(which))
    return {msgspec.convert(row, ConsentEntry, from_attributes=True) for row in rows}
