"""Fits a matcher's weights to labelled pairs."""

from collections.abc import Sequence
from math import log

from models.matching.comparison import compare_contacts
from models.matching.findings import Finding
from models.matching.matcher import Matcher
from models.matching.pairs import LabelledPair

_SPREAD = 1.0
"""How far, in bits, a starting weight is believed to be from the truth: one standard deviation."""
_MOST_STEPS = 10_000
_SETTLED = 1e-6


def fit(pairs: Sequence[LabelledPair], start: Matcher) -> Matcher:
    """Logistic regression with a normal prior centred on `start`: few pairs refine it, and many overrule it.

    Fitting the weights together, rather than counting each field apart as Fellegi and Sunter do, keeps fields that
    agree for one reason (a company, its switchboard and its domain) from counting three times.
    """
    import numpy as np  # only fitting needs it, and it would be most of this package's import time

    if not pairs:
        return start
    comparisons = [compare_contacts(pair.a, pair.b, pair.shared_by) for pair in pairs]
    features = log(2) * np.array([[1.0, *(found.get(finding, 0.0) for finding in Finding)] for found in comparisons])
    labels = np.array([pair.same for pair in pairs], dtype=float)
    centre = np.array([start.prior, *(start.weights.get(finding, 0.0) for finding in Finding)])

    # Böhning's bound on the curvature: slower than Newton's method, but no step can overshoot.
    step_for = np.linalg.inv(features.T @ features / 4 + np.eye(len(centre)) / _SPREAD**2)
    weights = centre.copy()
    for _ in range(_MOST_STEPS):
        probabilities = (1 + np.tanh(features @ weights / 2)) / 2
        step = step_for @ (features.T @ (labels - probabilities) - (weights - centre) / _SPREAD**2)
        weights += step
        if np.abs(step).max() < _SETTLED:
            break

    prior, *rest = weights.round(2).tolist()
    return Matcher(prior, {finding.value: weight for finding, weight in zip(Finding, rest, strict=True)})
