"""An e-mail address, taken apart, and what two of them have in common."""

import re

from msgspec import Struct

from models.matching.findings import Finding
from models.matching.spelling import one_slip_apart
from models.matching.vocabulary import ROLE_WORDS
from pipeline.normalising import host_and_parents, is_free_mail, mailbox

_LETTERS = re.compile(r"[^\W\d_]+")
_DIGITS = re.compile(r"\d+")
_SEPARATORS = str.maketrans("", "", "._-")


class Address(Struct, frozen=True):
    mailbox: str
    user: str
    """As written before the @, without a +tag."""
    domain: str
    """The registered one: `acme.example` for `eu.acme.example`."""
    is_free: bool
    is_role: bool
    """It belongs to a desk, like `info@`, `sales.emea@` or `acme@acme.example`."""

    @property
    def handle(self) -> str:
        return self.user.translate(_SEPARATORS)


def parse_address(email: str) -> Address:
    written, _, host = email.lower().rpartition("@")
    user = written.partition("+")[0] or written
    domain = registered_domain(host)
    is_role = not ROLE_WORDS.isdisjoint(_LETTERS.findall(user)) or user == domain.partition(".")[0]
    return Address(mailbox(email), user, domain, is_free_mail(host), is_role)


def registered_domain(host: str) -> str:
    return (host_and_parents(host) or (host,))[-1]


def compare_addresses(a: Address, b: Address, name_words: tuple[str, ...]) -> Finding | None:
    """For two different mailboxes. None where they say nothing, as a work and a private address do."""
    if a.is_role or b.is_role:
        return None
    if a.handle == b.handle and a.domain != b.domain:
        if not (a.is_free and b.is_free) and _look_alike(a.domain, b.domain):
            return Finding.SIBLING_DOMAIN
        return Finding.SAME_HANDLE if _is_unusual(a.handle, name_words) else None
    if a.domain != b.domain:
        return None
    renumbered = a.handle != b.handle and _DIGITS.sub("", a.handle) == _DIGITS.sub("", b.handle)
    if renumbered:
        return Finding.TWO_AT_PROVIDER if a.is_free else Finding.NUMBERED_AT_WORK
    if a.user[0] == b.user[0] and one_slip_apart(a.user, b.user):  # `rgaines@` and `bgaines@` are no typo
        return Finding.ADDRESS_TYPO
    return Finding.TWO_AT_PROVIDER if a.is_free else Finding.TWO_AT_WORK


def _look_alike(a: str, b: str) -> bool:
    """A company's domain in another country, or a typo."""
    return a.partition(".")[0] == b.partition(".")[0] or one_slip_apart(a, b)


def _is_unusual(handle: str, name_words: tuple[str, ...]) -> bool:
    """Whether it is more than the name and initials, which any namesake would choose too."""
    rest = handle
    for word in sorted(name_words, key=len, reverse=True):
        rest = rest.replace(word, "") if len(word) > 1 else rest
    return len(handle) >= 6 and (len(rest) > 3 or len("".join(_DIGITS.findall(rest))) > 1)
