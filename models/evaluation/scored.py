"""An answer beside its label."""

from typing import NamedTuple, Self

from pipeline.answers import likeliest
from pipeline.sizing import Distribution


class Scored(NamedTuple):
    label: str
    answer: str
    """The likeliest option."""
    probabilities: Distribution

    @classmethod
    def of(cls, label: str, probabilities: Distribution) -> Self:
        return cls(label, likeliest(probabilities), probabilities)

    @property
    def probability(self) -> float:
        return self.probabilities[self.answer]

    @property
    def right(self) -> bool:
        return self.answer == self.label
