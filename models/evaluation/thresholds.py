"""What a threshold buys: the leads above it, and how many of those are right."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil

from models.evaluation.report import AboveThreshold, CurvePoint, Suggestion
from models.evaluation.scored import Scored
from models.evaluation.shares import Share, share, share_of, total_to_prove
from pipeline.policy import Policy
from pipeline.policy.rows import ProbabilityTest
from pipeline.questions import OWNER, Question

CANDIDATES = (
    *(step / 100 for step in range(100)),
    *(step / 1_000 for step in range(991, 1_000)),
    *(step / 10_000 for step in range(9_991, 10_000)),
)
"""Numbers that someone would write in a policy. Finer steps would only fit the noise of one file."""

MOST_GROWTH = 10
"""A threshold that needs this many times the labels to prove itself rests on a few lucky leads."""


def policy_thresholds(policy: Policy, question: Question) -> dict[str, float]:
    """Each option's `above`, from its row with the fewest conditions; among equals, the first."""
    rows = [row for row in policy.thresholds if question.name != OWNER.name or row.then.verb in ("assign", "reject")]
    thresholds: dict[str, float] = {}
    for row in sorted(rows, key=lambda row: len(row.conditions)):
        for test in row.conditions:
            if isinstance(test, ProbabilityTest) and test.question == question.name and test.bounds.above is not None:
                thresholds.setdefault(test.option, test.bounds.above)
    return thresholds


def above_threshold(scored: Sequence[Scored], thresholds: Mapping[str, float]) -> AboveThreshold:
    sure = [s for s in scored if s.answer in thresholds and s.probability > thresholds[s.answer]]
    return AboveThreshold(coverage=share(len(sure), len(scored)), precision=share_of(s.right for s in sure))


def coverage_curve(scored: Sequence[Scored]) -> tuple[CurvePoint, ...]:
    return tuple(
        CurvePoint(above=above, coverage=share(precision.total, len(scored)), precision=precision)
        for above, precision in _sweep((s.probability, s.right) for s in scored)
    )


def suggest(option: str, scored: Sequence[Scored], wanted: float) -> Suggestion:
    """Looks at the option's probability in every lead, as a row of the policy does, be it the likeliest or not."""
    labelled = sum(s.label == option for s in scored)
    precisions = dict(_sweep((s.probabilities.get(option, 0.0), s.label == option) for s in scored))
    for above, precision in precisions.items():
        if precision.surely_reaches(wanted):
            coverage, recall = share(precision.total, len(scored)), share(precision.count, labelled)
            return Suggestion(status="found", above=above, precision=precision, coverage=coverage, recall=recall)
    needed = _labels_needed(list(precisions.values()), labelled, wanted)
    return Suggestion(status="too_few_labels" if needed else "out_of_reach", labels_needed=needed)


def _labels_needed(precisions: Sequence[Share], labelled: int, wanted: float) -> int | None:
    """None when more labels are unlikely to help."""
    if labelled and all(precision.surely_misses(wanted) for precision in precisions):
        return None
    estimates = [
        ceil(labelled * total_to_prove(wanted, precision.value) / precision.total)
        for precision in precisions
        if precision.value is not None and precision.value > wanted
    ]
    if_flawless = total_to_prove(wanted)
    if labelled < if_flawless:
        return min(estimates, default=if_flawless)
    return min((estimate for estimate in estimates if estimate <= MOST_GROWTH * labelled), default=None)


def _sweep(outcomes: Iterable[tuple[float, bool]]) -> Iterator[tuple[float, Share]]:
    """The precision above each candidate, from the lowest up. One that cuts off no further lead is skipped."""
    ordered = sorted(outcomes)
    everyone = [p for p, _ in ordered]
    right = [p for p, is_right in ordered if is_right]
    previous = 0
    for above in CANDIDATES:
        total = len(everyone) - bisect_right(everyone, above)
        if total not in (0, previous):
            yield above, share(len(right) - bisect_right(right, above), total)
        previous = total
