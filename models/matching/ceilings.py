"""Limits that no weights can pass, since a wrong merge costs far more than a review."""

from typing import NamedTuple

from models.matching.findings import Finding, Findings
from models.matching.name_comparison import TWO_PEOPLE, whole_name_agrees

_REVIEW_AT_MOST = 0.95
_UNLIKELY = 0.5

_PERSONAL = frozenset({Finding.SAME_MAILBOX, Finding.SAME_MOBILE, Finding.SAME_HANDLE})
_LINKS = _PERSONAL | {
    *(Finding.SHARED_MAILBOX, Finding.ADDRESS_TYPO, Finding.SIBLING_DOMAIN),
    *(Finding.SAME_PHONE, Finding.SHARED_PHONE, Finding.PHONE_TYPO),
    *(Finding.SAME_COMPANY, Finding.SIMILAR_COMPANY),
}


class Ceiling(NamedTuple):
    probability: float
    reason: str


def ceiling_for(found: Findings) -> Ceiling | None:
    if _LINKS.isdisjoint(found):
        same_name = Finding.SAME_FIRST_NAME in found and Finding.SAME_SURNAME in found
        return Ceiling(_REVIEW_AT_MOST if same_name else _UNLIKELY, "nothing but the name links them")
    if not TWO_PEOPLE.isdisjoint(found):
        return Ceiling(_REVIEW_AT_MOST, "the names suggest two people")
    if Finding.SAME_MAILBOX in found:
        return None
    if Finding.NUMBERED_AT_WORK in found or Finding.ONE_GENERATION in found:
        return Ceiling(_REVIEW_AT_MOST, "they may be namesakes")
    if _PERSONAL.isdisjoint(found) and not whole_name_agrees(found):
        return Ceiling(_REVIEW_AT_MOST, "they may be colleagues or relatives")
    return None
