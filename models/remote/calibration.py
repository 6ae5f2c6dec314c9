"""A temperature per question, fitted to labelled leads, so that one threshold means the same for every decider."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from models.labels import Example
from models.temperatures import cost
from pipeline.answers import Answers
from pipeline.sizing import Distribution

TEMPERATURES = [round(1.05**step, 3) for step in range(-28, 43)]
"""From 0.25 to 8. Above 1 makes answers less sure."""
FEWEST_LABELS = 20
ROUNDED_AWAY = 0.001
"""Shared among the options as a floor. A vendor's 0 is a rounded one, and no temperature could move it."""


def fit_temperatures(examples: Iterable[Example], answers: Iterable[Answers]) -> dict[str, float]:
    """`answers` are untempered, one for each example. A question with too few labels is left out."""
    labelled: defaultdict[str, list[tuple[Distribution, str]]] = defaultdict(list)
    for example, answer in zip(examples, answers, strict=True):
        for question, label in example.labels.items():
            if label in answer.given.get(question, ()):
                labelled[question].append((answer.given[question], label))
    return {question: _fitted(pairs) for question, pairs in labelled.items() if len(pairs) >= FEWEST_LABELS}


def tempered(answers: Answers, temperatures: Mapping[str, float]) -> Answers:
    given = {name: _tempered(answer, temperatures.get(name, 1.0)) for name, answer in answers.given.items()}
    return replace(answers, given=given)


def _fitted(pairs: list[tuple[Distribution, str]]) -> float:
    return min(TEMPERATURES, key=lambda t: cost(t, (_tempered(answer, t)[label] for answer, label in pairs)))


def _tempered(answer: Distribution, temperature: float) -> Distribution:
    if temperature == 1:
        return answer
    weights = {option: max(p, ROUNDED_AWAY / len(answer)) ** (1 / temperature) for option, p in answer.items()}
    total = sum(weights.values())
    return {option: weight / total for option, weight in weights.items()}
