"""The tables that `model train` and `model eval` print beside the evaluation report."""

from collections import Counter

from app.cli.terminal import print_table
from models.labels import Example
from models.local.model import LocalModel
from models.matching import PairReport
from pipeline.answers import likeliest
from pipeline.policy import Policy
from pipeline.policy.rows import ProbabilityTest
from pipeline.questions import DUPLICATE


def print_before_and_after(
    title: str, examples: list[Example], before: LocalModel | None, after: LocalModel, policy: Policy
) -> None:
    labelled = Counter(question for example in examples for question in example.labels)
    columns = [_accuracy(model, examples, policy) if model else {} for model in (before, after)]
    rows = [
        (name, count, *(f"{right[name] / count:.1%}" if name in right else "untrained" for right in columns))
        for name, count in labelled.items()
    ]
    if rows:
        print_table(("question", "labels", "right before", "right after"), rows, title)


def print_pairs(title: str, reports: dict[str, PairReport]) -> None:
    rows = [
        (
            name,
            f"{report.merged:.1%} of {report.duplicates.pairs}",
            f"{report.merged_or_reviewed:.1%}",
            f"{report.wrong_merges} of {report.different.pairs}",
            report.different.reviewed,
            f"{report.calibration_error:.3f}",
        )
        for name, report in reports.items()
    ]
    headers = ("", "duplicates merged", "or reviewed", "wrong merges", "needless reviews", "calibration error")
    print_table(headers, rows, title)


def duplicate_bars(policy: Policy) -> tuple[float, float]:
    """The probabilities above which the policy merges, and reviews. A policy with no such row never does."""
    bars: dict[str, float] = {}
    for row in policy.thresholds:
        for test in row.conditions:
            if isinstance(test, ProbabilityTest) and (test.question, test.option) == (DUPLICATE.name, "yes"):
                bars.setdefault(row.then.verb, test.bounds.above or 0.0)
    merge = bars.get("merge", 1.0)
    return merge, bars.get("review", merge)


def _accuracy(model: LocalModel, examples: list[Example], policy: Policy) -> dict[str, int]:
    """How many labels of each question the model gets right."""
    right: dict[str, int] = {}
    for example in examples:
        for name, answer in model.read(example.lead, policy.questions).probabilities(example.sizes).items():
            right[name] = right.get(name, 0) + (likeliest(answer) == example.labels.get(name))
    return right
