"""One labelled lead put through the policy twice: with the model's answers, and with the right ones."""

from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from models.labels import Example
from pipeline.answers import SKIPPED, Answers
from pipeline.decide import decide
from pipeline.facts import Facts, Known
from pipeline.policy import Policy
from pipeline.verdict import Action, Verdict

ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)
"""A stranger has no history that a time could be compared with."""


class Route(NamedTuple):
    action: Action
    team: str | None
    """Or the address of an owner who is in no team."""

    @classmethod
    def of(cls, verdict: Verdict) -> "Route":
        return cls(verdict.action, (verdict.team or verdict.owner) if verdict.goes_ahead else None)

    @property
    def is_automatic(self) -> bool:
        return self.action not in ("review", "escalate")


class Trial(NamedTuple):
    position: int
    example: Example
    failed: bool
    verdict: Verdict
    right_route: Route | None
    """None when no label bears on the route, which could then only agree with itself."""

    @property
    def route(self) -> Route:
        return Route.of(self.verdict)


def try_lead(position: int, example: Example, answers: Answers, policy: Policy) -> Trial:
    lead = example.lead
    if not (lead.email or lead.phone):
        # Labelled files often leave out who wrote, and a policy rejects whom it cannot reach.
        lead = replace(lead, email=f"lead@stranger-{position}.example")
    if policy.screens_out(lead):
        answers = right_answers = SKIPPED
    else:
        right_answers = Answers(given=answers.probabilities(policy.sizes) | _as_certain(example, policy))

    def verdict_on(answers: Answers) -> Verdict:
        return decide(Facts(lead, "evaluation", lead.occurred_at or ANY_TIME, Known(), answers), policy)

    can_judge = any(row.tests(*example.labels) for row in policy.thresholds if row.then.verb != "brief")
    right_route = Route.of(verdict_on(right_answers)) if can_judge else None
    return Trial(position, example, answers.state == "failed", verdict_on(answers), right_route)


def _as_certain(example: Example, policy: Policy) -> dict[str, dict[str, float]]:
    return {
        name: {option: float(option == example.labels[name]) for option in question.options}
        for name, question in policy.questions.items()
        if name in example.labels
    }
