"""Makes logged decisions again, each from its own facts and its own version of the policy. No model runs."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from msgspec import Struct

from app.audit import log
from app.audit.decision import Decision
from app.policy import versions
from app.store.database import Database
from pipeline.decide import decide
from pipeline.policy import Policy
from pipeline.turns import teams_asked
from pipeline.verdict import BuiltIn, Verdict

MOST_LISTED = 1000
_COMPARED = ("action", "rule", "contact", "team", "owner", "probabilities", "trace")


class Difference(Struct):
    decision_id: UUID
    field: str
    logged: Any
    reproduced: Any


class Reproduction(Struct):
    same: int = 0
    different: int = 0
    by_people: int = 0
    """A person's judgement is no function of the facts."""
    erased: int = 0
    differences: list[Difference] = []


async def reproduce(database: Database, filters: log.Filters) -> Reproduction:
    report = Reproduction()
    async for batch in log.batches(database, filters):
        needed = {decision.policy_version for decision, _ in batch}
        policies = {version: await versions.load(database, version) for version in needed}
        for decision, details in batch:
            policy = policies[decision.policy_version]
            if details is None:
                report.erased += 1
            elif decision.reviewer:
                report.by_people += 1
            elif found := list(_differences(decision, decide(details.facts, policy), policy)):
                report.different += 1
                report.differences += found[: MOST_LISTED - len(report.differences)]
            else:
                report.same += 1
    return report


def _differences(logged: Decision, verdict: Verdict, policy: Policy) -> Iterator[Difference]:
    again = {field: getattr(verdict, field) for field in _COMPARED} | _turn(logged, verdict, policy)
    for field, value in again.items():
        if value != getattr(logged, field):
            yield Difference(logged.id, field, getattr(logged, field), value)


def _turn(logged: Decision, verdict: Verdict, policy: Policy) -> dict[str, Any]:
    """Whose turn it was is not among the facts, so any outcome that a turn could have had is taken as logged."""
    if verdict.needs_turn and logged.rule == BuiltIn.NOBODY_AVAILABLE:
        return {"action": "review", "rule": logged.rule}
    turns = [(team, member.email) for team in teams_asked(verdict, policy) for member in policy.teams[team]]
    return {"team": logged.team, "owner": logged.owner} if (logged.team, logged.owner) in turns else {}
