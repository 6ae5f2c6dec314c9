"""Team members, and when they can take a lead."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from msgspec import Struct

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class Absence(Struct, frozen=True):
    first: date
    last: date


class Hours(Struct, frozen=True):
    days: frozenset[str]
    start: time
    end: time
    """A shift that ends before it starts runs past midnight, and belongs to the day on which it starts."""

    def include(self, local: datetime) -> bool:
        today, yesterday = WEEKDAYS[local.weekday()], WEEKDAYS[local.weekday() - 1]
        if self.start < self.end:
            return today in self.days and self.start <= local.time() < self.end
        return today in self.days if local.time() >= self.start else yesterday in self.days and local.time() < self.end


class Member(Struct, frozen=True, kw_only=True):
    email: str
    timezone: ZoneInfo
    weight: float = 1.0
    daily_cap: int | None = None
    away: tuple[Absence, ...] = ()
    hours: Hours | None = None

    def today(self, now: datetime) -> date:
        return now.astimezone(self.timezone).date()

    def absence(self, now: datetime) -> Absence | None:
        return next((away for away in self.away if away.first <= self.today(now) <= away.last), None)

    def at_work(self, now: datetime) -> bool:
        return self.hours is None or self.hours.include(now.astimezone(self.timezone))
