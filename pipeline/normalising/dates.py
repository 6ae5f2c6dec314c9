"""The time at which a lead was sent."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

_LONGEST = 64
_EPOCH_SECONDS = re.compile(r"\d{9,10}(?:\.\d+)?")
_EPOCH_MILLISECONDS = re.compile(r"\d{12,13}")
_NAMED_UTC = re.compile(r" ?(?:UTC|GMT)$")
_YEARS = range(1970, 2200)  # outside them lie the stand-ins for "no date": 0001-01-01, 1899-12-30, 9999-12-31

# Both orders of day and month are tried, so that a date which fits both shows itself as ambiguous.
_DAYS = {
    r"\d\d?/\d\d?/\d{4}": ("%d/%m/%Y", "%m/%d/%Y"),
    r"\d\d?-\d\d?-\d{4}": ("%d-%m-%Y", "%m-%d-%Y"),
    r"\d\d?\.\d\d?\.\d{4}": ("%d.%m.%Y",),
    r"\d{4}/\d\d?/\d\d?": ("%Y/%m/%d",),
    r"\d{4}-\d\d?-\d\d?": ("%Y-%m-%d",),
    r"\d\d?-[A-Z]{3}-\d{4}": ("%d-%b-%Y",),
    r"\d\d? [A-Z]+ \d{4}": ("%d %b %Y", "%d %B %Y"),
    r"[A-Z]+ \d\d? \d{4}": ("%b %d %Y", "%B %d %Y"),
    r"[A-Z]{3} \d\d? [A-Z]{3} \d{4}": ("%a %d %b %Y",),
}
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %z", " %I:%M %p", " %I:%M:%S %p")


def moment(text: str) -> datetime | None:
    """The time in UTC, which is also assumed when no zone is given. None if unreadable or ambiguous."""
    if len(text) > _LONGEST:
        return None
    if _EPOCH_SECONDS.fullmatch(text):
        readings = {datetime.fromtimestamp(float(text), UTC)}
    elif _EPOCH_MILLISECONDS.fullmatch(text):
        readings = {datetime.fromtimestamp(int(text) / 1000, UTC)}
    else:
        readings = _readings(_NAMED_UTC.sub("", text.upper()))
    if len(readings) != 1 or (time := readings.pop()).year not in _YEARS:
        return None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _readings(text: str) -> set[datetime]:
    with suppress(ValueError):
        return {datetime.fromisoformat(text)}
    text = text.replace(",", "")
    days = next((formats for shape, formats in _DAYS.items() if re.match(shape, text)), ())
    readings = set()
    for day, time in product(days, _TIMES):
        with suppress(ValueError):
            readings.add(datetime.strptime(text, day + time))  # noqa: DTZ007 - the caller adds the zone
    return readings
