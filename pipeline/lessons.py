"""What a reviewer's answer says about the questions, and whether a decision fits the right answers."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from pipeline.answers import Answers
from pipeline.decide import decide
from pipeline.facts import Facts
from pipeline.policy import Policy
from pipeline.policy.rows import ProbabilityTest, Row
from pipeline.questions import BRAND_RISK, CONTACT_ALLOWED, DUPLICATE, OWNER
from pipeline.replay import Fate
from pipeline.review import Review

_SAYS = {
    "merge": {DUPLICATE.name: "yes"},
    "separate": {DUPLICATE.name: "no"},
    "reject": {OWNER.name: "not_sales"},
    "opt_out": {CONTACT_ALLOWED.name: "no"},
    "overturn": {CONTACT_ALLOWED.name: "yes"},
}
_ALL_CLEAR = {CONTACT_ALLOWED.name: "yes", BRAND_RISK.name: "low"}
_ALARM = {CONTACT_ALLOWED.name: "no", BRAND_RISK.name: "high"}


def labels_from(review: Review, holds: frozenset[str], policy: Policy) -> dict[str, str]:
    """Only what the answer plainly implies, unless the reviewer gives labels. A guess would teach the model wrong."""
    holding = [row for row in policy.thresholds if row.id in holds]
    ruling = _ALARM if review.action == "block" else _ALL_CLEAR if review.action in ("release", "assign") else {}
    labels = {question: option for question, option in ruling.items() if any(row.tests(question) for row in holding)}
    if review.team:
        labels |= _answers_behind(row for row in policy.thresholds if row.then.to == review.team)
    return labels | _SAYS.get(review.action, {}) | review.labels


def was_right(facts: Facts, labels: Mapping[str, str], policy: Policy) -> bool:
    """Whether the lead would have fared the same had the labelled answers been certain."""
    certain = {
        name: {option: float(option == labels[name]) for option in question.options}
        for name, question in policy.questions.items()
        if name in labels
    }
    corrected = replace(facts, answers=Answers(given=facts.answers.probabilities(policy.sizes) | certain), picks={})
    return Fate.of(decide(corrected, policy)) == Fate.of(decide(facts, policy))


def _answers_behind(rows: Iterable[Row]) -> dict[str, str]:
    """The answers that every one of these rows asks for."""
    asked = [
        {
            (test.question, test.option)
            for test in row.conditions
            if isinstance(test, ProbabilityTest) and test.bounds.above
        }
        for row in rows
    ]
    return dict(set.intersection(*asked)) if asked else {}
