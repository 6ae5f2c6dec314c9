"""An answer beside its label."""

from typing import Self

from msgspec import Struct

from pipeline.sizing import Distribution


class Scored(Struct, frozen=True, gc=False):
    """The console's overview makes tens of thousands at once, which the garbage collector is spared."""

    label: str
    answer: str
    """The likeliest option."""
    probabilities: Distribution
    probability: float
    right: bool

    @classmethod
    def of(cls, label: str, probabilities: Distribution) -> Self:
        answer = max(probabilities, key=probabilities.__getitem__)
        return cls(label, answer, probabilities, probabilities[answer], answer == label)
