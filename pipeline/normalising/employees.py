"""Company sizes, as forms offer them and people type them."""

import re

from pipeline.normalising.text import one_line

_LONGEST = 60
_MOST = 10_000_000  # more than any employer has; a larger number is a phone number in the wrong column
_ALONE = {"just me", "only me", "myself only", "self-employed", "self employed", "solo", "freelancer"}

_GROUPED = r"[1-9]\d{0,2}(?:(?:[,.'’ ]\d{3})+|(?:,\d\d)+,\d{3})"  # 1,300 and 1.300, and India's 1,00,000
_NUMBER = rf"\d+(?:[.,]\d\d?)? ?k|{_GROUPED}|\d+(?:[.,]00?)?"
_UNIT = r"employees?|people|persons?|staff|ftes?|mitarbeiter|mitarbeitende|ma|employés|salariés|empleados"
_SIZE = re.compile(
    rf"""
    (?:
        (?P<under><|under|below|less\ than|fewer\ than|unter|weniger\ als|moins\ de|menos\ de)
      | (?P<up_to><=|≤|up\ to|bis|bis\ zu|hasta)
      | (?P<over>>|over|above|more\ than|über|mehr\ als|plus\ de|más\ de)
      | >=|≥|at\ least|between|from|~|≈|about|around|roughly|approximately|(?:approx|ca|c)\.?|circa|etwa|environ|unos
    )?\ ?
    (?P<first>(?-x:{_NUMBER}))
    (?:\ ?(?:[-\u2010-\u2015\u2212~]|to|and|bis|à|a)\ ?(?P<last>(?-x:{_NUMBER})))?
    \ ?(?:\+|or\ more|plus|-?ish)?
    \ ?(?:{_UNIT})?\.?
    """,
    re.VERBOSE,
)


def employee_count(text: str) -> int | None:
    """The number of employees. A range counts as its middle, `<10` as the middle of 1-9, and `5000+` as 5000."""
    text = one_line(text).lower()
    if text in _ALONE:
        return 1
    size = _SIZE.fullmatch(text) if len(text) <= _LONGEST else None
    if not size:
        return None
    low = high = _number(size["first"])
    if size["last"]:
        high = _number(size["last"])
        if size["last"].endswith("k") and low * 1000 < high:  # "1-5k", unlike "500-1k"
            low *= 1000
    elif size["under"]:
        low, high = 1, high - 1
    elif size["up_to"]:
        low = 1
    elif size["over"]:
        low = high = high + 1
    return (low + high) // 2 if low <= high <= _MOST else None


def _number(text: str) -> int:
    if re.fullmatch(_GROUPED, text):
        return int(re.sub(r"\D", "", text))
    return round(float(text.rstrip(" k").replace(",", ".")) * (1000 if text.endswith("k") else 1))
