"""The keys under which the store files a record and looks for its duplicates."""

from models.matching.addresses import Address
from models.matching.companies import STEM
from models.matching.names import Name
from models.matching.phones import Phone
from models.matching.profile import profile_of
from models.matching.spelling import sound_of, without_umlauts
from pipeline.lead import Contact

_LONGEST_KEY = 200
_SHORTEST_HANDLE = 6


def match_keys(contact: Contact) -> tuple[str, ...]:
    """A few `kind:value` strings, the mailbox first. Likely duplicates share at least one, and strangers seldom do."""
    profile = profile_of(contact)
    address, name = profile.address, profile.fullest_name
    keys = []
    if address:
        keys.append(mailbox_key(address))
    if profile.phone:
        keys.append(phone_key(profile.phone))
    if name and name.is_full:
        keys.append(name_key(name))
    if name:
        # Either end of the name will do, so a nickname, a typo or a new surname is still found within a company.
        ends = [sound_of(word) for word in (name.words[-1], name.words[0]) if len(word) > 1]
        stems = sorted({company[:STEM] for company in profile.companies})
        keys += [_key("work", f"{end}@{stem}") for stem in stems for end in ends]
    if address and _is_selective(address, name):
        keys.append(_key("handle", address.handle))
    return tuple(dict.fromkeys(keys))


def mailbox_key(address: Address) -> str:
    return _key("mailbox", address.mailbox)


def phone_key(phone: Phone) -> str:
    return _key("phone", phone.tail)


def name_key(name: Name) -> str:
    return _key("name", " ".join(sorted(without_umlauts(word) for word in (name.words[0], name.words[-1]))))


def _is_selective(address: Address, name: Name | None) -> bool:
    """Every company has an `info@`, and many a `michael@`."""
    is_one_name = name is not None and address.handle in name.words
    return len(address.handle) >= _SHORTEST_HANDLE and not address.is_role and not is_one_name


def _key(kind: str, value: str) -> str:
    return f"{kind}:{value}".replace("\0", "")[:_LONGEST_KEY]
