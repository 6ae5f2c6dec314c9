"""Phone numbers."""

import re
from contextlib import suppress

import phonenumbers

from pipeline.normalising.text import one_line, rounded_by_spreadsheet

_LONGEST = 100
_LINE_DIGITS = 10  # the 1 that Americans write before a number is the eleventh
_SAVED_AS_DECIMAL = re.compile(r"^(\d+)\.0$")
_NUMBER = re.compile(
    r"""
    (?:[^\W\d]+[.:\s]*|['(\s])??                    # "Tel:", or the apostrophe that keeps a cell as text
    (?P<number>\(?\+?[\d\s()./\u2010-\u2015\u2212-]+)
    (?:[,;\s]*(?:x|ext|extension|\#)[.:=\s]*\d+)?
    (?:\(?[^\W\d]+\)?)?                             # "(mobile)"
    """,
    re.VERBOSE | re.IGNORECASE,
)


def phone_number(text: str, country: str | None = None) -> str | None:
    """E.164, or bare digits for a national number of no known country. An extension is dropped.

    A number need only be possible, not assigned: number plans change faster than this library is updated.
    """
    text = one_line(text).replace("\uff0b", "+")
    if len(text) > _LONGEST or rounded_by_spreadsheet(text):
        return None
    found = _NUMBER.fullmatch(_SAVED_AS_DECIMAL.sub(r"\1", text))
    if not found:
        return None
    number = found["number"]
    digits: str = phonenumbers.normalize_digits_only(number)
    if len(set(digits)) < 2:
        return None  # 0000000000 gets past a required field, and would link all who type it
    if "+" in number:
        return _e164(number, None)
    abroad = _e164(f"+{digits[2:]}", None) if digits.startswith("00") else None
    if country in phonenumbers.SUPPORTED_REGIONS:
        return _e164(number, country) or abroad
    return abroad or (digits if 7 <= len(digits) <= 15 else None)


def phone_line(number: str) -> str:
    """The same for a normalised number with its country code and without, as lists of opt-outs often have it."""
    with suppress(phonenumbers.NumberParseException):
        number = str(phonenumbers.parse(number).national_number)
    return number[-_LINE_DIGITS:].lstrip("0")


def _e164(number: str, country: str | None) -> str | None:
    try:
        parsed = phonenumbers.parse(number, country)
    except phonenumbers.NumberParseException:
        return None
    if not phonenumbers.is_possible_number(parsed):
        return None
    return phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.E164)
