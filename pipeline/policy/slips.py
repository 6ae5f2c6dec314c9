"""What is valid in a policy, yet can hardly be meant. These are warnings, since a stored policy must always open."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from math import inf
from typing import NamedTuple

from pipeline.policy.policy import Policy
from pipeline.policy.rows import OWNER_FIELDS, Bounds, FieldTest, ProbabilityTest, Row

MOST_COMPARED = 1000
"""Every condition is compared with every earlier one, so rows are held against each other only up to so many."""


class Slip(NamedTuple):
    line: int | None
    problem: str


def slips(policy: Policy) -> list[Slip]:
    rows = (*policy.rules, *policy.thresholds)
    compared = sum(so_far <= MOST_COMPARED for so_far in accumulate(len(row.conditions) for row in rows))
    on_rows = (
        (row, _why_never(row) or _why_in_vain(row, rows[:at] if at < compared else (), policy))
        for at, row in enumerate(rows)
    )
    return [*(Slip(row.line, f'"{row.id}" {why}') for row, why in on_rows if why), *_idle_teams(policy)]


def _why_never(row: Row) -> str | None:
    least: dict[str, float] = defaultdict(float)
    for test in row.conditions:
        if isinstance(test, ProbabilityTest):
            least[test.question] += test.bounds.above or 0
            if test.bounds.below == 0:
                return "can never match, since no probability is below 0. Raise the bound."
        elif test.test in ("in", "has") and not test.entries:
            return f"can never match, since {test.list_name or 'its list'} is empty. Add an entry."
    for question, total in least.items():
        if total >= 1:
            return f"can never match, since the answers to {question} add up to 1. Lower a bound, or write two rows."
    return None


def _why_in_vain(row: Row, earlier: tuple[Row, ...], policy: Policy) -> str | None:
    if row.then.to in policy.departed:
        return f"is always passed over, since {row.then.to} is under departed:. Name another owner."
    for other in earlier:
        if _comes_first(other, row, policy) and all(_follows(test, row) for test in other.conditions):
            remedy = "Remove it" if other.then == row.then else "Move it up, or narrow the other"
            return f'can never decide, since "{other.id}" on line {other.line} takes all its leads first. {remedy}.'
    return None


def _comes_first(earlier: Row, later: Row, policy: Policy) -> bool:
    """Whether only the earlier row counts when both match."""
    if later.is_on_identity:
        return earlier.is_on_identity
    is_always_followed = earlier.then.verb == "assign" and earlier.then.to not in (*OWNER_FIELDS, *policy.departed)
    return later.then.verb == "assign" and (is_always_followed or earlier.then.verb in ("opt_out", "block"))


def _follows(test: FieldTest | ProbabilityTest, row: Row) -> bool:
    """Whether every lead that matches `row` passes `test`."""
    return any(_implies(given, test) for given in row.conditions)


def _implies(given: FieldTest | ProbabilityTest, test: FieldTest | ProbabilityTest) -> bool:
    if isinstance(given, ProbabilityTest) and isinstance(test, ProbabilityTest):
        return (given.question, given.option) == (test.question, test.option) and _within(given.bounds, test.bounds)
    if not (isinstance(given, FieldTest) and isinstance(test, FieldTest) and given.name == test.name):
        return False
    if test.test == "present":
        return given.test not in ("missing", "not_in")
    fewer, more = (test, given) if test.test == "not_in" else (given, test)
    return (
        given.test == test.test and fewer.entries.keys() <= more.entries.keys() and _within(given.bounds, test.bounds)
    )


def _within(inner: Bounds, outer: Bounds) -> bool:
    (inner_low, inner_high), (outer_low, outer_high) = (
        (-inf if bounds.above is None else bounds.above, inf if bounds.below is None else bounds.below)
        for bounds in (inner, outer)
    )
    return outer_low <= inner_low and inner_high <= outer_high


def _idle_teams(policy: Policy) -> Iterator[Slip]:
    for team, members in policy.teams.items():
        if not any(m.weight and m.daily_cap != 0 and m.email not in policy.departed for m in members):
            state = "has only members who are paused or have left" if members else "is empty"
            instead = policy.fallback_team if policy.fallback_team not in (None, team) else "review"
            yield Slip(None, f'the team "{team}" {state}, so its leads go to {instead}. Add a member.')
