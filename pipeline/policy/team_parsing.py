"""Reads `teams:`, with each member's weight, cap, absences and working hours."""

from datetime import date, time
from functools import cache
from itertools import chain
from zoneinfo import ZoneInfo, available_timezones

from msgspec.structs import replace

from pipeline.normalising import email_address
from pipeline.policy.document import Value
from pipeline.policy.rows import OWNER_FIELDS
from pipeline.teams import WEEKDAYS, Absence, Hours, Member

HEAVIEST = 1000


def read_teams(section: Value, timezone: ZoneInfo, hours: Hours | None) -> dict[str, tuple[Member, ...]]:
    """`timezone` and `hours` are those of members who have none of their own."""
    teams = {}
    for key, value in section.pairs():
        name = key.text()
        if name in OWNER_FIELDS or "@" in name:
            raise key.error(f'"{name}" would be read as an owner. Give the team another name.')
        members: dict[str, Member] = {}
        for item in value.called(f'team "{name}"').items():
            member = _member(item, timezone, hours)
            if members.setdefault(member.email, member) is not member:
                raise item.error(f"{member.email} is listed twice. For a larger share, write weight: 2.")
        teams[name] = tuple(members.values())
    return _away_from_every_team(teams)


def read_address(value: Value) -> str:
    return value.parsed(email_address, "an e-mail address")


def read_timezone(value: Value) -> ZoneInfo:
    return ZoneInfo(value.one_of(_timezones(), "time zone"))


def read_hours(value: Value) -> Hours:
    parts = value.keys(required=("from", "to"), optional=("days",))
    days = [day.one_of(WEEKDAYS, "day") for day in parts["days"].items()] if "days" in parts else WEEKDAYS[:5]
    start, end = (parts[key].parsed(_time, "a time such as 09:00") for key in ("from", "to"))
    return Hours(frozenset(days), start, end)


@cache
def _timezones() -> list[str]:
    return sorted(available_timezones())


def _away_from_every_team(teams: dict[str, tuple[Member, ...]]) -> dict[str, tuple[Member, ...]]:
    """A holiday is the person's, under whichever team it was written."""
    away: dict[str, tuple[Absence, ...]] = {}
    for member in chain.from_iterable(teams.values()):
        away[member.email] = away.get(member.email, ()) + member.away
    return {name: tuple(replace(m, away=away[m.email]) for m in members) for name, members in teams.items()}


def _member(item: Value, timezone: ZoneInfo, hours: Hours | None) -> Member:
    if item.is_text:
        return Member(email=read_address(item), timezone=timezone, hours=hours)
    parts = item.keys(required=("email",), optional=("weight", "daily_cap", "away", "timezone", "hours"))
    return Member(
        email=read_address(parts["email"]),
        weight=_weight(parts["weight"]) if "weight" in parts else 1.0,
        daily_cap=parts["daily_cap"].whole_number() if "daily_cap" in parts else None,
        away=tuple(map(_absence, parts["away"].items())) if "away" in parts else (),
        timezone=read_timezone(parts["timezone"]) if "timezone" in parts else timezone,
        hours=read_hours(parts["hours"]) if "hours" in parts else hours,
    )


def _weight(value: Value) -> float:
    weight = value.number()
    if weight and not 1 / HEAVIEST <= weight <= HEAVIEST:
        raise value.error(f"weight is {weight:g}. Use {1 / HEAVIEST} to {HEAVIEST}, or 0 to pause the member.")
    return weight


def _absence(value: Value) -> Absence:
    parts = value.keys(required=("from", "to"))
    first, last = (parts[key].parsed(date.fromisoformat, "a date such as 2027-08-02") for key in ("from", "to"))
    if last < first:
        raise value.error(f"the absence ends on {last}, before it starts on {first}. Swap the dates.")
    return Absence(first, last)


def _time(text: str) -> time:
    hour, minute = map(int, text.split(":"))
    return time(0) if (hour, minute) == (24, 0) else time(hour, minute)
