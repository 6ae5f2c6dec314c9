"""What makes one temperature better than another, for the local model and for remote deciders alike."""

from collections.abc import Iterable
from math import log

PRIOR_WEIGHT = 4.0
"""Pulls a temperature towards 1, which matters only when there are few labels."""
WRONG_LABELS = 0.005
"""Without this allowance, a few wrong labels would flatten every answer."""


def cost(temperature: float, of_labels: Iterable[float]) -> float:
    """`of_labels` is the probability that each label gets at this temperature."""
    return -sum(log(p + WRONG_LABELS) for p in of_labels) + PRIOR_WEIGHT * log(temperature) ** 2
