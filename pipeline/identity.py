"""How alike two contacts are."""

from msgspec import Struct


class Evidence(Struct, frozen=True):
    """What one field says about a pair."""

    field: str
    finding: str
    """In words, without the values: "same surname", "nickname"."""
    weight: float
    """log2 of the factor by which this finding multiplies the odds of one person."""


class Likeness(Struct, frozen=True):
    probability: float
    evidence: tuple[Evidence, ...]
