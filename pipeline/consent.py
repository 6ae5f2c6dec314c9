"""What a ledger of consent entries adds up to."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from pipeline.lead import Contact

Channel = Literal["all", "email", "phone"]
EntryKind = Literal["opt_out", "opt_in", "ticked", "overturned"]
"""`opt_in` is one that ops recorded. `ticked` is a box on a form, which anyone can tick for any address.
`overturned` says that the model misread a message, and bears the time of the opt-out that it cancels."""
_AT_ONE_MOMENT = ("ticked", "opt_in", "opt_out", "overturned")


class ConsentEntry(Struct, frozen=True, kw_only=True):
    kind: EntryKind
    address: str
    """A keyed hash. An opt-in speaks only for its own address, so no merge can lift an opt-out."""
    channel: Channel
    occurred_at: datetime
    source: str
    read_by_model: bool = False


class Standing(Struct, frozen=True, omit_defaults=True):
    opt_outs: tuple[ConsentEntry, ...] = ()
    """Those in force on the channel in question, oldest first."""
    granted: bool = False


def channel_of(contact: Contact) -> Channel:
    """The channel by which sales would answer."""
    return "phone" if contact.phone and not contact.email else "email"


def standing(entries: Iterable[ConsentEntry], channel: Channel) -> Standing:
    """Event time decides, not arrival. Between two entries of the same moment, the opt-out wins."""
    in_force: list[ConsentEntry] = []
    granted = False
    for entry in sorted(entries, key=lambda entry: (entry.occurred_at, _AT_ONE_MOMENT.index(entry.kind))):
        if entry.channel not in ("all", channel):
            continue
        if entry.kind == "opt_out":
            in_force.append(entry)
        else:
            in_force = [opt_out for opt_out in in_force if not _lifts(entry, opt_out)]
            granted |= entry.kind != "overturned"
    return Standing(tuple(in_force), granted and not in_force)


def _lifts(entry: ConsentEntry, opt_out: ConsentEntry) -> bool:
    if entry.kind == "overturned":
        return opt_out.read_by_model and (entry.address, entry.occurred_at) == (opt_out.address, opt_out.occurred_at)
    return entry.kind == "opt_in" and entry.address == opt_out.address
