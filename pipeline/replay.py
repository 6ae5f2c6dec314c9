"""What a draft of the policy would have made of a logged decision."""

from typing import Self

from msgspec import Struct

from pipeline.decide import decide
from pipeline.facts import Facts
from pipeline.policy import Policy
from pipeline.policy.rows import Outcome
from pipeline.verdict import BuiltIn, Verdict


class Fate(Struct, frozen=True):
    """What becomes of a lead, short of whose turn it is."""

    action: str
    contact: str
    team: str | None = None
    owner: str | None = None

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        recipient = (verdict.team, verdict.owner) if verdict.goes_ahead else ()
        return cls(verdict.action, verdict.contact, *recipient)

    def __str__(self) -> str:
        recipient = self.owner or self.team
        return f"{self.action} to {recipient}" if recipient else f"{self.action} (contact: {self.contact})"


class Logged(Struct, frozen=True):
    action: str
    rule: str
    contact: str
    team: str | None
    owner: str | None


class Change(Struct, frozen=True):
    before: Fate
    after: Fate | None
    """None when only the model could tell: a rule kept the lead from it, and the draft would not."""
    rule: str
    why: str

    @property
    def becomes_contactable(self) -> bool:
        return self.after is not None and self.after.contact == "yes" != self.before.contact


def replayed(facts: Facts, logged: Logged, own_policy: Policy, draft: Policy) -> Change | None:
    verdict = decide(facts, draft)
    again = Logged(verdict.action, verdict.rule, verdict.contact, verdict.team, verdict.owner or logged.owner)
    if again == logged and _outcome(logged.rule, draft) == _outcome(logged.rule, own_policy):
        return None
    # The log shows the lead after its turn, which may have gone to the fallback team or to nobody.
    before, after = Fate.of(decide(facts, own_policy)), Fate.of(verdict)
    if facts.answers.state == "skipped" and BuiltIn.MODEL_UNAVAILABLE in verdict.holds:
        return Change(before, None, verdict.rule, "a rule kept this lead from the model, which would now read it")
    return Change(before, after, verdict.rule, verdict.why) if before != after else None


def _outcome(rule: str, policy: Policy) -> Outcome:
    return next((row.then for row in policy.rules + policy.thresholds if row.id == rule), policy.otherwise)
