"""The decision. Three matters are settled apart: is it someone known, may we go ahead, and who gets it."""

from collections.abc import Iterator
from typing import Literal

from pipeline.case import Case, Cause
from pipeline.facts import Facts
from pipeline.policy import Policy
from pipeline.policy.rows import OWNER_FIELDS, Outcome
from pipeline.reasons import why_opted_out, why_unchosen
from pipeline.verdict import Action, BuiltIn, Contactable, Verdict

STRICTEST_FIRST = ("opt_out", "block", "review", "escalate", "reject", "merge", "assign")
_ACTIONS: dict[str, Action] = {
    "opt_out": "block",
    "block": "block",
    "review": "review",
    "escalate": "review",  # There is no LLM to escalate to.
    "reject": "reject",
    "merge": "merge",
    "assign": "assign",
}


def decide(facts: Facts, policy: Policy) -> Verdict:
    """A verdict that goes ahead to a team has no owner yet: `pipeline.turns` gives it one."""
    case = Case(facts, policy)
    holds = [hold for hold in _holds(case) if hold.rule not in facts.waived or hold.is_opt_out]
    destination = _destination(case)
    causes = [*holds, *filter(None, [case.identity, destination])]
    cause = min(causes, key=lambda cause: STRICTEST_FIRST.index(cause.then.verb))
    action = _ACTIONS[cause.then.verb]
    goes_ahead = action in ("merge", "assign")
    team, owner = case.recipient(destination.then if destination and goes_ahead else None)
    return Verdict(
        action=action,
        stage=cause.stage,
        rule=str(cause.rule),
        why=cause.why,
        contact=_contact(action, causes),
        team=team,
        owner=owner,
        merges=case.merges,
        doubtful_duplicate=case.identity is not None and case.identity.then.verb == "review",
        opts_out=_withdrawal(case, holds),
        opted_out=any(hold.is_opt_out for hold in holds),
        brief=goes_ahead and any(case.matching("brief")),
        holds=frozenset(str(cause.rule) for cause in causes if cause.then.verb not in ("merge", "assign")),
        probabilities=case.probabilities,
        trace=case.trace,
        skipped=case.departed_owners,
        warnings=case.warnings,
    )


def _holds(case: Case) -> Iterator[Cause]:
    """May we go ahead? All that says no, rules before thresholds."""
    rows = list(case.matching("opt_out", "block", "review", "escalate"))
    yield from rows

    if case.consent == "withdrawn" and not any(row.is_opt_out for row in rows):
        yield Cause(
            Outcome("block"), BuiltIn.OPTED_OUT, "rules", case.why_withdrawn, about_contact=True, is_opt_out=True
        )
    if case.opt_outs and case.consent != "withdrawn":
        why = f"{why_opted_out(case.opt_outs[0])}, and has now ticked the box. Releasing the lead records an opt-in"
        yield Cause(Outcome("review"), BuiltIn.TICKED_AFTER_OPT_OUT, "rules", why, about_contact=True)

    answers = case.facts.answers
    if answers.state == "failed" and case.facts.lead.message:
        why = "the model could not read the message"
        yield Cause(Outcome("review"), BuiltIn.MODEL_UNAVAILABLE, "model", why, about_contact=True)
    if answers.partly_read:
        why = "the message is too long for the model to read in full"
        yield Cause(Outcome("review"), BuiltIn.UNREAD_TEXT, "model", why, about_contact=True)
    yield from case.unanswered("opt_out", "block", "review", "escalate")


def _destination(case: Case) -> Cause | None:
    """Who gets it? The first rule, then a merged person's owner, then the first threshold, then `otherwise`."""
    rows = [row for row in case.matching("assign", "reject", or_unanswered=True) if case.can_follow(row)]
    rule = next((row for row in rows if row.stage == "rules"), None)
    thresholds = [row for row in rows if row.stage == "model"]
    if rule:
        names_a_team = rule.then.verb == "assign" and rule.then.to in case.policy.teams
        rejection = next((row for row in thresholds if row.then.verb == "reject"), None)
        return rejection if rejection and names_a_team else rule
    if case.owners["person_owner"]:
        return Cause(Outcome("assign", OWNER_FIELDS[0]), BuiltIn.EXACT_MATCH, "rules", "this person has an owner")
    if thresholds:
        return thresholds[0]

    if case.facts.answers.state == "failed":
        last = Cause(Outcome("review"), BuiltIn.MODEL_UNAVAILABLE, "model", "the model could not choose an owner")
    else:
        last = Cause(case.policy.otherwise, BuiltIn.OTHERWISE, "model", why_unchosen(case.probabilities.get("owner")))
    if case.facts.waived and last.then.verb != "assign":
        return Cause(Outcome("assign", case.policy.fallback_team), BuiltIn.OTHERWISE, "model", last.why)
    return last


def _contact(action: Action, causes: list[Cause]) -> Contactable:
    if action == "block":
        return "no"
    held = any(cause.about_contact and cause.then.verb in ("review", "escalate") for cause in causes)
    return "review" if held else "yes"


def _withdrawal(case: Case, holds: list[Cause]) -> Literal["stated", "read"] | None:
    stages = {hold.stage for hold in holds if hold.then.verb == "opt_out"}
    if case.facts.lead.consent == "withdrawn" or "rules" in stages:
        return "stated"
    return "read" if stages else None
