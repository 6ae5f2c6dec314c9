"""All that a comparison can find. Each finding has one weight in a matcher."""

from enum import StrEnum


class Finding(StrEnum):
    """Each value is a field, a colon, and words that show no personal data."""

    SAME_FIRST_NAME = "name: same first name"
    FIRST_NAME_RESPELT = "name: first name spelt differently"
    NICKNAME = "name: nickname"
    FIRST_INITIAL = "name: initial fits the first name"
    RELATED_FIRST_NAME = "name: similar but distinct first names"
    OTHER_FIRST_NAME = "name: different first names"
    SAME_SURNAME = "name: same surname"
    SURNAME_RESPELT = "name: surname spelt differently"
    PART_OF_SURNAME = "name: part of a double surname"
    SURNAME_INITIAL = "name: initial fits the surname"
    OTHER_SURNAME = "name: different surnames"
    COMMON_SURNAME = "name: a common surname"
    SWAPPED_NAMES = "name: in swapped order"
    SAME_MIDDLE_NAME = "name: middle names agree"
    OTHER_MIDDLE_NAME = "name: different middle names"
    OTHER_SINGLE_NAME = "name: one word each, and they differ"
    OTHER_STYLE = "name: Mr and Mrs, or senior and junior"
    ONE_GENERATION = "name: only one is a junior or senior"
    NAME_FROM_ADDRESS = "name: read from the address"
    NAMESAKES_KNOWN = "name: shared by several known people"

    SAME_MAILBOX = "email: same mailbox"
    SHARED_MAILBOX = "email: same shared mailbox"
    ADDRESS_TYPO = "email: one typo apart"
    SIBLING_DOMAIN = "email: same user at a look-alike domain"
    SAME_HANDLE = "email: same unusual user at another domain"
    NUMBERED_AT_WORK = "email: numbered differently at one company"
    TWO_AT_WORK = "email: two addresses at one company"
    TWO_AT_PROVIDER = "email: two addresses at one provider"

    SAME_MOBILE = "phone: same mobile number"
    SAME_PHONE = "phone: same number"
    SHARED_PHONE = "phone: same number, which several people use"
    PHONE_TYPO = "phone: one typo apart"
    OTHER_PHONE = "phone: different numbers"

    SAME_COMPANY = "company: same company"
    SIMILAR_COMPANY = "company: similar names"
    OTHER_COMPANY = "company: different companies"

    SAME_TITLE = "title: same or similar job title"
    OTHER_TITLE = "title: different job titles"

    OTHER_COUNTRY = "country: different countries"

    # Colleagues share a company and relatives a phone, so each says much more once the whole name agrees.
    NAME_AND_COMPANY = "overall: the whole name agrees, at one company"
    NAME_AND_PHONE = "overall: the whole name agrees, on one number"


Findings = dict[Finding, float]
"""How many times each finding's weight counts: once, except for namesakes, which count once per doubling."""
