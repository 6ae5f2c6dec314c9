"""Whether answers given at 0.9 are right nine times in ten."""

from collections.abc import Sequence
from statistics import fmean

from models.evaluation.report import ReliabilityBin
from models.evaluation.scored import Scored
from models.evaluation.shares import DIGITS, share_of

BINS = 10


def reliability(scored: Sequence[Scored]) -> tuple[ReliabilityBin, ...]:
    """A bin holds its start but not its end, except that the last holds 1."""
    bins: list[list[Scored]] = [[] for _ in range(BINS)]
    for s in scored:
        bins[min(int(s.probability * BINS), BINS - 1)].append(s)
    return tuple(
        ReliabilityBin(
            start=index / BINS,
            end=(index + 1) / BINS,
            mean_probability=round(fmean(s.probability for s in members), DIGITS) if members else None,
            accuracy=share_of(s.right for s in members),
        )
        for index, members in enumerate(bins)
    )


def calibration_error(bins: Sequence[ReliabilityBin]) -> float | None:
    """The top-label ECE: the gap between probability and accuracy in each bin, weighted by its leads."""
    total = sum(b.accuracy.total for b in bins)
    gap = sum(abs(b.accuracy.count - b.accuracy.total * (b.mean_probability or 0)) for b in bins)
    return round(gap / total, DIGITS) if total else None
