"""Writes the consent ledger."""

import hmac
from datetime import UTC, datetime
from uuid import UUID

import msgspec

from app.store import tables
from app.store.ids import new_id
from app.store.transaction import Transaction
from pipeline.consent import Channel, ConsentEntry, EntryKind
from pipeline.lead import Contact, Lead
from pipeline.normalising import mailbox, phone_line

LONGEST_WORDING = 2000


def hashed(hash_key: bytes, address: str) -> str:
    """The same for every spelling of a mailbox or a phone number."""
    if "@" in address:
        address = mailbox(address)
    elif address.removeprefix("+").isdigit():
        address = phone_line(address)
    return hmac.digest(hash_key, address.encode(), "sha256")[:16].hex()


def addresses(contact: Contact) -> list[str]:
    return [address for address in (contact.email, contact.phone) if address]


def entries_for(
    hash_key: bytes,
    record_id: UUID,
    contact: Contact,
    kind: EntryKind,
    occurred_at: datetime,
    source: str,
    channel: Channel = "all",
    *,
    read_by_model: bool = False,
) -> list[ConsentEntry]:
    """One entry for each address of the contact that the channel reaches.

    Colleagues may share a number, so beside an e-mail address it stands for calls only. A contact with neither still
    gets an entry, which then holds through its record alone.
    """
    main, *others = addresses(contact) or [str(record_id)]
    channels: dict[str, Channel] = {main: channel} | {number: "phone" for number in others if channel != "email"}
    return [
        ConsentEntry(
            kind=kind,
            address=hashed(hash_key, address),
            channel=reach,
            occurred_at=occurred_at,
            source=source,
            read_by_model=read_by_model,
        )
        for address, reach in channels.items()
    ]


def add_consent(
    transaction: Transaction, record_id: UUID, entries: list[ConsentEntry], wording: str | None, author: str
) -> list[UUID]:
    """Returns the ids of the entries."""
    if wording and len(wording) > LONGEST_WORDING:
        wording = f"{wording[: LONGEST_WORDING // 2]} … {wording[-LONGEST_WORDING // 2 :]}"
    ids = [new_id() for _ in entries]
    for entry_id, entry in zip(ids, entries, strict=True):
        transaction.add(
            tables.consent,
            id=entry_id,
            record_id=record_id,
            wording=wording,
            recorded_at=datetime.now(UTC),
            recorded_by=author,
            **msgspec.structs.asdict(entry),
        )
    return ids


def consent_wording(lead: Lead) -> str | None:
    """The text beside the box, which a form can send as `consent_wording`."""
    wording = lead.extra.get("consent_wording")
    return wording if isinstance(wording, str) else None
