"""From the logits of the heads to answers."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from math import exp, prod
from typing import NamedTuple

from msgspec.structs import replace

from models.local.bundle import IMPLIED, INTENT, JOINS, ROLE, ROLES, Exit, Manifest
from models.local.engines import Logits
from models.local.text import Window
from pipeline.answers import Answers
from pipeline.sizing import Count, Distribution, SizeReading, Sizes

MAX_COUNTS = 16
MAX_OPERANDS = 5
NEGLIGIBLE = 0.0005

ALL_CLEAR = {"contact_allowed": "yes", "brand_risk": "low", "llm_required": "no"}
"""In a long message, the window that is least sure of this answer decides."""


class _Number(NamedTuple):
    alone: Count
    join: Distribution


def read_window(logits: Logits, window: Window, manifest: Manifest, stop: Exit) -> Answers:
    per_token, *pooled = logits
    given = {
        head: _softmax(scores.tolist(), options, stop.temperatures.get(head, 1.0))
        for (head, options), scores in zip(manifest.heads.items(), pooled, strict=True)
    }
    numbers = []
    for at, number in window.numbers.items():
        scores = per_token[at].tolist()
        role = _softmax(scores[: len(ROLES)], ROLES, stop.temperatures.get(ROLE, 1.0))
        join = _softmax(scores[len(ROLES) :], JOINS, 1.0)
        numbers.append(_Number(Count(number.value, role["seats"], role["employees"]), join))
    counts = [number.alone for number in numbers] + list(_joined(numbers))
    size = SizeReading(given.pop(INTENT), given.pop(IMPLIED), _likeliest(counts))
    return Answers(given=given, size=size)


def with_employees(answers: Answers, employees: int | None) -> Answers:
    """The `employees` field is one more number, whose role is certain."""
    if not employees or not answers.size:
        return answers
    return replace(answers, size=replace(answers.size, counts=(*answers.size.counts, Count(employees, 0.0, 1.0))))


def is_sure(answers: Answers, stop: Exit) -> bool:
    """Judged at the usual borders, so that a lead's reading does not depend on the policy."""
    return all(
        max(answer.values()) >= stop.sure_at.get(question, 2.0)
        for question, answer in answers.probabilities(Sizes()).items()
    )


def combine(windows: list[Answers]) -> Answers:
    """One answer for a message that was read in several windows."""
    first = windows[0]
    if len(windows) == 1:
        return first
    given = first.given | {
        question: min((window.given[question] for window in windows), key=lambda answer: answer[clear])
        for question, clear in ALL_CLEAR.items()
    }
    sizes = [window.size for window in windows if window.size]
    # The opening says what a message is about. A request further down makes that doubtful, so it is not rejected.
    keenest = min(sizes, key=lambda size: size.intent["neither"])
    intent = {option: (p + keenest.intent[option]) / 2 for option, p in sizes[0].intent.items()}
    counts = _likeliest(count for size in sizes for count in size.counts)
    return Answers(given=given, size=SizeReading(intent, sizes[0].implied, counts))


def _joined(numbers: list[_Number]) -> Iterator[Count]:
    """Sums and products, as in "3 sites of 30". A part left on its own does no harm, since the largest count wins."""
    for join, total, longest in (("sum", sum, MAX_OPERANDS), ("product", prod, 2)):
        operands = [number for number in numbers if number.join[join] > 0.05][:MAX_OPERANDS]
        for group in (group for length in range(2, longest + 1) for group in combinations(operands, length)):
            together = min(number.join[join] * (number.alone.seats + number.alone.employees) for number in group)
            seats = sum(number.alone.seats for number in group)
            employees = sum(number.alone.employees for number in group)
            if together > NEGLIGIBLE:
                share = together / (seats + employees)
                yield Count(total(number.alone.value for number in group), seats * share, employees * share)


def _likeliest(counts: Iterable[Count]) -> tuple[Count, ...]:
    """One reading of each value, since windows overlap and people repeat themselves."""
    by_value: dict[int, Count] = {}
    for count in sorted(counts, key=lambda count: -count.seats - count.employees):
        if count.seats + count.employees > NEGLIGIBLE:
            by_value.setdefault(count.value, Count(count.value, round(count.seats, 5), round(count.employees, 5)))
    return tuple(by_value.values())[:MAX_COUNTS]


def _softmax(scores: list[float], options: tuple[str, ...], temperature: float) -> Distribution:
    highest = max(scores)
    weights = [exp((score - highest) / temperature) for score in scores]
    total = sum(weights)
    return {option: round(weight / total, 6) for option, weight in zip(options, weights, strict=True)}
