"""Whose turn it is.

Each member has a place in line, and a turn moves them back by the inverse of their weight (stride scheduling).
Nobody's place is ever before the line's front, so an absence, a cap or joining late earns no flood of leads.
"""

from collections.abc import Collection, Sequence
from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import replace

from pipeline.teams import Member

STRIDE = 720_720
"""Divisible by every weight up to 16, so that usual weights come out exact."""


class Place(Struct, frozen=True):
    due: int = 0
    last_turn: int = 0
    day: date | None = None
    taken: int = 0
    """On that day."""


class Rotation(Struct, frozen=True):
    """A team's line, as it is stored. Places go by address, so editing the team keeps them."""

    front: int = 0
    turns: int = 0
    places: dict[str, Place] = {}


class Skip(Struct, frozen=True):
    owner: str
    why: str


class Turn(Struct, frozen=True):
    owner: str | None
    skipped: tuple[Skip, ...]
    rotation: Rotation


def take_turn(
    members: Sequence[Member], rotation: Rotation, now: datetime, departed: Collection[str], *, any_hour: bool = False
) -> Turn:
    """Gives the lead to the first in line who can take it. With no such member, the rotation stays as it was."""
    places = {member.email: _place(member, rotation) for member in members}
    obstacles = {
        member.email: "has left" if member.email in departed else _obstacle(member, places[member.email], now, any_hour)
        for member in members
    }
    skipped = tuple(Skip(email, why) for email, why in obstacles.items() if why)
    available = [member for member in members if not obstacles[member.email]]
    if not available:
        return Turn(None, skipped, rotation)

    chosen = min(available, key=lambda member: (places[member.email].due, places[member.email].last_turn))
    place, turn = places[chosen.email], rotation.turns + 1
    places[chosen.email] = Place(place.due + _stride(chosen), turn, chosen.today(now), _taken(chosen, place, now) + 1)
    return Turn(chosen.email, skipped, Rotation(place.due, turn, rotation.places | places))


def _place(member: Member, rotation: Rotation) -> Place:
    """At most one stride behind the front, so that a raised weight counts at once."""
    place = rotation.places.get(member.email, Place())
    return replace(place, due=min(max(place.due, rotation.front), rotation.front + _stride(member)))


def _stride(member: Member) -> int:
    return round(STRIDE / (member.weight or 1))


def _obstacle(member: Member, place: Place, now: datetime, any_hour: bool) -> str | None:
    if not member.weight:
        return "is paused (weight 0)"
    if absence := member.absence(now):
        return f"is away until {absence.last}"
    if member.daily_cap is not None and _taken(member, place, now) >= member.daily_cap:
        return f"has reached the daily cap of {member.daily_cap}"
    if not (any_hour or member.at_work(now)):
        return "is outside working hours"
    return None


def _taken(member: Member, place: Place, now: datetime) -> int:
    return place.taken if place.day == member.today(now) else 0
