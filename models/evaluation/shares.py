"""So many out of so many, and how far that can be trusted."""

from collections.abc import Iterable
from math import ceil, sqrt

from msgspec import Struct

Z = 1.959964
"""For a two-sided 95% interval."""
DIGITS = 6


class Share(Struct, frozen=True):
    """With its Wilson interval, which holds for small counts and near 100%. A share of nothing has no value."""

    count: int
    total: int
    value: float | None = None
    low: float | None = None
    high: float | None = None

    def surely_reaches(self, wanted: float) -> bool:
        return self.low is not None and self.low >= wanted

    def surely_misses(self, wanted: float) -> bool:
        return self.high is not None and self.high < wanted


def share(count: int, total: int) -> Share:
    if not total:
        return Share(0, 0)
    middle = (count + Z**2 / 2) / (total + Z**2)
    margin = Z * sqrt(count * (total - count) / total + Z**2 / 4) / (total + Z**2)
    low, high = max(0.0, middle - margin), min(1.0, middle + margin)
    return Share(count, total, round(count / total, DIGITS), round(low, DIGITS), round(high, DIGITS))


def share_of(outcomes: Iterable[bool]) -> Share:
    listed = list(outcomes)
    return share(sum(listed), len(listed))


def total_to_prove(wanted: float, seen: float = 1.0) -> int:
    """The total at which a share that stays at `seen` surely reaches `wanted`, which must be lower."""
    return ceil(Z**2 * wanted * (1 - wanted) / (seen - wanted) ** 2)
