"""What a decider said about one lead."""

from math import isfinite
from typing import Literal

from msgspec import Struct

from pipeline.sizing import Distribution, SizeReading, Sizes

Probabilities = dict[str, Distribution]

LOCAL = "local"
"""The decider that always exists."""

DIGITS = 4
"""Thresholds see a probability as it is logged, so that the log alone explains a decision."""


def likeliest(answer: Distribution) -> str:
    return max(answer, key=answer.__getitem__)


class Answers(Struct, frozen=True, kw_only=True, omit_defaults=True):
    state: Literal["answered", "skipped", "failed"] = "answered"
    given: Probabilities = {}
    """A question that the decider cannot answer is left out, never guessed."""
    size: SizeReading | None = None
    """Stands in for an answer to `owner`, which the policy's `sizes:` then gives."""
    partly_read: bool = False
    decider: str = LOCAL
    model_version: str | None = None
    warnings: tuple[str, ...] = ()

    def probabilities(self, sizes: Sizes) -> Probabilities:
        """An answer that holds no number is left out, since every comparison with it would read as a no."""
        owner = {"owner": self.size.owner(sizes)} if self.size else {}
        return {
            question: {option: round(p, DIGITS) for option, p in answer.items()}
            for question, answer in (owner | self.given).items()
            if all(map(isfinite, answer.values()))
        }


SKIPPED = Answers(state="skipped")
FAILED = Answers(state="failed")
