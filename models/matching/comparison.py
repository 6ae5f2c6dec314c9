"""Compares two contacts field by field. What each finding is worth is the matcher's business."""

from collections.abc import Iterator, Mapping
from math import log2

from models.matching.addresses import compare_addresses
from models.matching.companies import compare_companies
from models.matching.findings import Finding, Findings
from models.matching.keys import mailbox_key, name_key, phone_key
from models.matching.name_comparison import CONFLICTS, compare_names, whole_name_agrees
from models.matching.phones import compare_phones
from models.matching.profile import Profile, profile_of
from models.matching.titles import compare_titles
from pipeline.lead import Contact


def compare_contacts(a: Contact, b: Contact, shared_by: Mapping[str, int]) -> Findings:
    """A field that either side lacks gives no finding."""
    one, other = profile_of(a), profile_of(b)
    found = _names(one, other, shared_by) | dict.fromkeys(_other_fields(one, other, shared_by), 1.0)
    if whole_name_agrees(found):
        if Finding.SAME_COMPANY in found or Finding.SIMILAR_COMPANY in found:
            found[Finding.NAME_AND_COMPANY] = 1.0
        if Finding.SAME_PHONE in found:
            found[Finding.NAME_AND_PHONE] = 1.0
    return found


def _names(a: Profile, b: Profile, shared_by: Mapping[str, int]) -> Findings:
    # A name read from an address that both use would agree with itself.
    one, other = (a.name, b.name) if _share_a_mailbox(a, b) else (a.fullest_name, b.fullest_name)
    if not (one and other):
        return {}
    found = dict.fromkeys(compare_names(one, other), 1.0)
    if CONFLICTS.isdisjoint(found):
        if one is not a.name or other is not b.name:
            found[Finding.NAME_FROM_ADDRESS] = 1.0
        bearers = max(shared_by.get(name_key(name), 1) for name in (one, other)) if shared_by else 1
        if bearers > 1:
            found[Finding.NAMESAKES_KNOWN] = log2(bearers)
    return found


def _other_fields(a: Profile, b: Profile, shared_by: Mapping[str, int]) -> Iterator[Finding]:
    if finding := _addresses(a, b, shared_by):
        yield finding
    if a.phone and b.phone:
        finding = compare_phones(a.phone, b.phone)
        is_same = finding in (Finding.SAME_PHONE, Finding.SAME_MOBILE)
        yield Finding.SHARED_PHONE if is_same and shared_by.get(phone_key(a.phone), 1) > 1 else finding
    if a.companies and b.companies:
        yield compare_companies(a.companies, b.companies)
    if a.title and b.title:
        yield compare_titles(a.title, b.title)
    if a.country and b.country and a.country != b.country:
        yield Finding.OTHER_COUNTRY


def _addresses(a: Profile, b: Profile, shared_by: Mapping[str, int]) -> Finding | None:
    if not (a.address and b.address):
        return None
    if a.address.mailbox == b.address.mailbox:
        is_shared = a.address.is_role or shared_by.get(mailbox_key(a.address), 1) > 1
        return Finding.SHARED_MAILBOX if is_shared else Finding.SAME_MAILBOX
    name_words = tuple(word for name in (a.fullest_name, b.fullest_name) if name for word in name.words)
    return compare_addresses(a.address, b.address, name_words)


def _share_a_mailbox(a: Profile, b: Profile) -> bool:
    return a.address is not None and b.address is not None and a.address.mailbox == b.address.mailbox
