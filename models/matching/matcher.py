"""Weighs the findings about a pair, in the manner of Fellegi and Sunter."""

from collections.abc import Mapping
from importlib.resources import files
from math import log2
from types import MappingProxyType
from typing import Self

import msgspec

from models.matching.ceilings import ceiling_for
from models.matching.comparison import compare_contacts
from pipeline.identity import Evidence, Likeness
from pipeline.lead import Contact

_NO_COUNTS: Mapping[str, int] = MappingProxyType({})
_MOST_BITS = 50.0


class Matcher(msgspec.Struct, frozen=True):
    prior: float
    """log2 of the odds that two candidates are one person, before any field is compared."""
    weights: dict[str, float]
    """What each `Finding` adds to that. One that is missing adds nothing, so older weights stay readable."""

    @classmethod
    def starter(cls) -> Self:
        """The shipped weights: `unfitted()`, fitted to the package's `pairs.jsonl`."""
        return cls._shipped("weights.json")

    @classmethod
    def unfitted(cls) -> Self:
        """Weights set by judgement alone."""
        return cls._shipped("unfitted.json")

    @classmethod
    def _shipped(cls, name: str) -> Self:
        return msgspec.json.decode((files("models.matching") / name).read_bytes(), type=cls)

    def compare(self, a: Contact, b: Contact, shared_by: Mapping[str, int] = _NO_COUNTS) -> Likeness:
        """How likely it is that `a` and `b` are one person. The prior and the evidence add up to its log2 odds.

        `shared_by` says how many stored people have a match key. A key that it lacks counts as one person's.
        """
        found = compare_contacts(a, b, shared_by)
        evidence = []
        for finding, times in found.items():
            field, _, words = finding.partition(": ")
            evidence.append(Evidence(field, words, times * self.weights.get(finding, 0.0)))
        bits = self.prior + sum(each.weight for each in evidence)
        probability = 1 / (1 + 2 ** min(-bits, _MOST_BITS))

        ceiling = ceiling_for(found)
        if ceiling and probability > ceiling.probability:
            probability = ceiling.probability
            evidence.append(Evidence("overall", ceiling.reason, log2(probability / (1 - probability)) - bits))
        return Likeness(probability, tuple(evidence))
