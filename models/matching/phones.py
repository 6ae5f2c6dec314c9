"""A phone number as it compares, however much of its prefix was typed."""

import phonenumbers
from msgspec import Struct

from models.matching.findings import Finding
from models.matching.spelling import one_slip_apart

_TAIL = 8
_COUNTING = "01234567890 9876543210"


class Phone(Struct, frozen=True):
    digits: str
    """Without leading zeros."""
    is_international: bool

    @property
    def tail(self) -> str:
        return self.digits[-_TAIL:]

    @property
    def is_mobile(self) -> bool:
        """Costly, and needed only of two numbers that are the same. A national number does not tell."""
        try:
            number = phonenumbers.parse(f"+{self.digits}") if self.is_international else None
        except phonenumbers.NumberParseException:
            return False
        return number is not None and phonenumbers.number_type(number) == phonenumbers.PhoneNumberType.MOBILE


def parse_phone(number: str) -> Phone | None:
    """None for a number too short to identify anyone, or made up, like 1111111111 or 12345678."""
    digits = "".join(filter(str.isdigit, number)).lstrip("0")
    tail = digits[-_TAIL:]
    if len(digits) < 7 or len(set(tail[1:])) == 1 or digits in _COUNTING:
        return None
    return Phone(digits, number.startswith("+"))


def compare_phones(a: Phone, b: Phone) -> Finding:
    if a.is_international and b.is_international:
        same = a.digits == b.digits
    else:
        same = a.tail == b.tail and (a.digits.endswith(b.digits) or b.digits.endswith(a.digits))
    if same:
        return Finding.SAME_MOBILE if a.is_mobile or b.is_mobile else Finding.SAME_PHONE
    # Colleagues' direct lines differ in one digit too, so only swapped digits count as a slip.
    swapped = sorted(a.digits) == sorted(b.digits) and one_slip_apart(a.digits, b.digits)
    return Finding.PHONE_TYPO if swapped else Finding.OTHER_PHONE
