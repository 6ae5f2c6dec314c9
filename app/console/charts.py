"""Where things fall in a chart. The templates do the drawing."""

from itertools import count
from typing import NamedTuple

from pipeline.policy import Policy
from pipeline.policy.rows import ProbabilityTest, Row

GRID_LINES = 4


class Mark(NamedTuple):
    """One bound of a row, on the bar of the probability that it tests."""

    row: Row
    side: str
    at: float


def axis_top(highest: int) -> int:
    """The least height that holds `highest` and has every grid line at a round number."""
    tops = (GRID_LINES * step * int(10**power) for power in count() for step in (1, 2, 3, 5))
    return next(top for top in tops if top >= highest)


def marks(policy: Policy, question: str, option: str) -> list[Mark]:
    return [
        Mark(row, side, bound)
        for row in policy.thresholds
        for test in row.conditions
        if isinstance(test, ProbabilityTest) and (test.question, test.option) == (question, option)
        for side, bound in (("above", test.bounds.above), ("below", test.bounds.below))
        if bound is not None
    ]
