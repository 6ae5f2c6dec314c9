"""Scores a matcher on labelled pairs, as the router would treat them."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from msgspec import Struct

from models.matching.exact import same_mailbox
from models.matching.fitting import fit
from models.matching.keys import match_keys
from models.matching.matcher import Matcher
from models.matching.pairs import LabelledPair

_BINS = 10

_Scored = Sequence[tuple[LabelledPair, float]]


class Tally(Struct, frozen=True):
    pairs: int
    merged: int
    reviewed: int


class KindReport(Struct, frozen=True):
    duplicates: Tally
    different: Tally


class PairReport(Struct, frozen=True):
    duplicates: Tally
    different: Tally
    wrong_merges: int
    merged: float
    """The share of the duplicates. 0 when there are none."""
    merged_or_reviewed: float
    calibration_error: float
    """The mean gap between probability and outcome, over ten bins of equal width."""
    by_kind: dict[str, KindReport]


def _routed_probability(matcher: Matcher, pair: LabelledPair) -> float:
    """1 for an exact match, and 0 for a pair that shares no key, since the store would never offer it."""
    if same_mailbox(pair.a, pair.b):
        return 1.0
    if set(match_keys(pair.a)).isdisjoint(match_keys(pair.b)):
        return 0.0
    return matcher.compare(pair.a, pair.b, pair.shared_by).probability


def score_pairs(
    matcher: Matcher, pairs: Sequence[LabelledPair], merge_above: float = 0.98, review_above: float = 0.60
) -> PairReport:
    return _report([(pair, _routed_probability(matcher, pair)) for pair in pairs], merge_above, review_above)


def cross_validate(
    start: Matcher, pairs: Sequence[LabelledPair], merge_above: float = 0.98, review_above: float = 0.60, folds: int = 5
) -> PairReport:
    """What to expect of `fit(pairs, start)`: each pair is scored by weights that were fitted without it."""
    if folds < 2:
        raise ValueError(f"cross-validation needs at least 2 folds, not {folds}")
    shuffled = Random(0).sample(pairs, len(pairs))
    scored: list[tuple[LabelledPair, float]] = []
    for fold in range(folds):
        matcher = fit([pair for index, pair in enumerate(shuffled) if index % folds != fold], start)
        scored += [(pair, _routed_probability(matcher, pair)) for pair in shuffled[fold::folds]]
    return _report(scored, merge_above, review_above)


def _report(scored: _Scored, merge_above: float, review_above: float) -> PairReport:
    def tally(same: bool, kind: str | None = None) -> Tally:
        chosen = [probability for pair, probability in scored if pair.same == same and kind in (None, pair.kind)]
        return Tally(
            pairs=len(chosen),
            merged=sum(probability > merge_above for probability in chosen),
            reviewed=sum(review_above < probability <= merge_above for probability in chosen),
        )

    duplicates, different = tally(True), tally(False)
    kinds = sorted({pair.kind for pair, _ in scored})
    return PairReport(
        duplicates=duplicates,
        different=different,
        wrong_merges=different.merged,
        merged=duplicates.merged / max(duplicates.pairs, 1),
        merged_or_reviewed=(duplicates.merged + duplicates.reviewed) / max(duplicates.pairs, 1),
        calibration_error=_calibration_error(scored),
        by_kind={kind: KindReport(tally(True, kind), tally(False, kind)) for kind in kinds},
    )


def _calibration_error(scored: _Scored) -> float:
    gaps: dict[int, float] = defaultdict(float)
    for pair, probability in scored:
        gaps[min(int(probability * _BINS), _BINS - 1)] += probability - pair.same
    return sum(map(abs, gaps.values())) / max(len(scored), 1)
