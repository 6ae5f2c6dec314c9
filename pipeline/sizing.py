"""The model reads, the policy counts: from the numbers in a message and `sizes:` to the answer to `owner`."""

from math import prod
from typing import Literal

from msgspec import Struct

Distribution = dict[str, float]
Unit = Literal["seats", "employees"]

SEGMENTS = ("unsized", "smb", "mid_market", "strategic")
"""From the smallest up. Any evidence of size outranks none."""


class Border(Struct, frozen=True):
    seats: int
    employees: int


class Sizes(Struct, frozen=True):
    """Where each segment starts."""

    mid_market: Border = Border(seats=50, employees=100)
    strategic: Border = Border(seats=250, employees=1000)

    def rank(self, count: int, unit: Unit) -> int:
        """The place in SEGMENTS of a buyer with so many seats or employees."""
        return 1 + sum(count >= getattr(border, unit) for border in (self.mid_market, self.strategic))


class Count(Struct, frozen=True):
    """A number, and how likely it is to count the buyer's seats or employees."""

    value: int
    seats: float
    employees: float

    def at_most(self, rank: int, sizes: Sizes) -> float:
        """The probability that this number leaves the buyer at `rank` or below."""
        more_seats = self.seats * (sizes.rank(self.value, "seats") > rank)
        more_employees = self.employees * (sizes.rank(self.value, "employees") > rank)
        return max(0.0, 1 - more_seats - more_employees)


class SizeReading(Struct, frozen=True):
    """What the model read of the sender, before any border is drawn."""

    intent: Distribution
    """Over buyer, partner and neither."""
    implied: Distribution
    """Over SEGMENTS: the size that the words give without a number."""
    counts: tuple[Count, ...] = ()

    def owner(self, sizes: Sizes) -> Distribution:
        """The largest segment wins, so the cumulative distributions of all the evidence multiply."""
        answer, implied, below = {}, 0.0, 0.0
        for rank, segment in enumerate(SEGMENTS):
            implied += self.implied[segment]
            at_most = implied * prod(count.at_most(rank, sizes) for count in self.counts)
            answer[segment] = self.intent["buyer"] * max(0.0, at_most - below)
            below = at_most
        return {
            "smb": answer["smb"],
            "mid_market": answer["mid_market"],
            "strategic": answer["strategic"],
            "partner": self.intent["partner"],
            "unsized": answer["unsized"],
            "not_sales": self.intent["neither"],
        }

    def deciding_count(self, segment: str, sizes: Sizes) -> tuple[int, Unit] | None:
        """The largest number that more likely than not puts the buyer in `segment`."""
        likely: list[tuple[int, Unit]] = [
            (count.value, "seats" if count.seats >= count.employees else "employees")
            for count in self.counts
            if count.seats + count.employees > 0.5
        ]
        deciding = [found for found in likely if SEGMENTS[sizes.rank(*found)] == segment]
        return max(deciding, key=lambda found: (found[1] == "seats", found[0]), default=None)
