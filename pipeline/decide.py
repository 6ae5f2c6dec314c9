"""The decision. Three matters are settled apart: is it someone known, may we go ahead, and who gets it."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal

from msgspec.structs import replace

from pipeline.answers import FAILED
from pipeline.case import Case, Cause
from pipeline.facts import Facts
from pipeline.policy import Policy
from pipeline.policy.rows import Outcome
from pipeline.reasons import why_opted_out, why_unchosen
from pipeline.rotation import Skip
from pipeline.verdict import Action, BuiltIn, Contactable, Verdict

STRICTEST_FIRST = ("opt_out", "block", "review", "escalate", "reject", "merge", "assign")
_ACTIONS: dict[str, Action] = {
    "opt_out": "block",
    "block": "block",
    "review": "review",
    "escalate": "escalate",
    "reject": "reject",
    "merge": "merge",
    "assign": "assign",
}


def decide(facts: Facts, policy: Policy) -> Verdict:
    """A verdict that goes ahead to a team has no owner yet: `pipeline.turns` gives it one."""
    case = Case(facts, policy)
    holds = [hold for hold in (*_holds(case), *_unlifted(case)) if hold.rule not in facts.waived or hold.is_opt_out]
    destination = _destination(case)
    causes = [*holds, *filter(None, [case.identity]), destination]
    if facts.answers.state == "skipped" and not any(map(_needs_no_model, causes)):
        # The rule that spared the model has since been waived or edited away, and nothing has read the lead.
        return decide(replace(facts, answers=FAILED), policy)

    cause = min(causes, key=lambda cause: STRICTEST_FIRST.index(cause.then.verb))
    action = _ACTIONS[cause.then.verb]
    doubts = dict.fromkeys(name for one in causes if one.then.verb == "escalate" for name in case.in_doubt(one))
    if action == "escalate" and (facts.escalation_is_over or not facts.has_llm or not doubts):
        action = "review"
    goes_ahead = action in ("merge", "assign")
    team, owner = case.recipient(destination.then if goes_ahead else None)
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
        doubts=tuple(doubts) if action == "escalate" else (),
        probabilities=case.probabilities,
        trace=case.trace,
        skipped=tuple(Skip(owner, "has left") for owner in case.background.departed if goes_ahead),
        warnings=case.warnings,
    )


def _holds(case: Case) -> Iterator[Cause]:
    """May we go ahead? All that says no, rules before thresholds."""
    rows = list(case.matching("opt_out", "block", "review", "escalate"))
    yield from rows

    consent, opt_outs = case.background.consent, case.background.opt_outs
    if consent == "withdrawn" and not any(row.is_opt_out for row in rows):
        why = why_opted_out(opt_outs)
        yield Cause(Outcome("block"), BuiltIn.OPTED_OUT, "rules", why, about_contact=True, is_opt_out=True)
    if consent != "withdrawn" and opt_outs:
        # A release lifts this by the opt-in that it records, not by a waiver, which would outlast the next opt-out.
        why = f"{why_opted_out(opt_outs)}, and has now ticked the box. Releasing the lead records an opt-in"
        yield Cause(Outcome("review"), BuiltIn.TICKED_AFTER_OPT_OUT, "rules", why, about_contact=True, is_opt_out=True)

    if case.identity and case.background.in_doubt:
        # Otherwise sending a held lead again would get past the owner and the opt-out of whoever it resembles.
        why = "a reviewer has yet to say whether this person's first lead is a duplicate"
        yield Cause(Outcome("review"), BuiltIn.PERSON_IN_DOUBT, "rules", why, about_contact=True)

    answers = case.facts.answers
    if answers.state == "failed" and case.facts.lead.message:
        why = "the model could not read the message"
        yield Cause(Outcome("review"), BuiltIn.MODEL_UNAVAILABLE, "model", why, about_contact=True)
    if answers.partly_read:
        why = "the message is too long for the model to read in full"
        yield Cause(Outcome("review"), BuiltIn.UNREAD_TEXT, "model", why, about_contact=True)
    yield from case.unanswered("opt_out", "block", "review", "escalate")


def _unlifted(case: Case) -> Iterator[Cause]:
    """An LLM's picks settle doubt. They lift no block or review that the model's own answers call for."""
    if case.facts.picks:
        yield from Case(replace(case.facts, picks={}), case.policy).matching("opt_out", "block", "review")


def _destination(case: Case) -> Cause:
    """Who gets it? The first rule, then a merged person's owner, then the first threshold, then `otherwise`."""
    rows = [row for row in case.matching("assign", "reject", or_unanswered=True) if case.can_follow(row)]
    if rule := next((row for row in rows if row.stage == "rules"), None):
        return (_rejection(case) or rule) if rule.then.to in case.policy.teams else rule
    if case.background.owners["person_owner"]:
        return Cause(Outcome("assign", "person_owner"), BuiltIn.EXACT_MATCH, "rules", "this person has an owner")

    if case.facts.answers.state == "failed":
        last = Cause(Outcome("review"), BuiltIn.MODEL_UNAVAILABLE, "model", "the model could not choose an owner")
    elif rows:
        return rows[0]
    else:
        last = Cause(case.policy.otherwise, BuiltIn.OTHERWISE, "model", why_unchosen(case.probabilities.get("owner")))
    released_to_nobody = case.facts.waived and last.then.verb != "assign"
    if released_to_nobody or not case.can_follow(last):
        return Cause(Outcome("assign", case.policy.fallback_team), BuiltIn.OTHERWISE, "model", last.why)
    return last


def _rejection(case: Case) -> Cause | None:
    """A `reject` threshold that matches, or might. It beats a rule that names a team, so spam takes no turn."""
    rows = chain(case.matching("reject"), case.unanswered("reject"))
    return next((row for row in rows if row.stage == "model" and case.can_follow(row)), None)


def _needs_no_model(cause: Cause) -> bool:
    return cause.stage == "rules" and cause.then.verb in ("opt_out", "block", "reject")


def _contact(action: Action, causes: list[Cause]) -> Contactable:
    if action == "block":
        return "no"
    held = any(cause.about_contact and cause.then.verb in ("review", "escalate") for cause in causes)
    return "review" if held else "yes"


def _withdrawal(case: Case, holds: list[Cause]) -> Literal["stated", "read"] | None:
    """The withdrawal that this lead brings. One that is only found on the ledger is not recorded again."""
    stages = {hold.stage for hold in holds if hold.then.verb == "opt_out" and not hold.is_opt_out}
    if case.facts.lead.consent == case.background.consent == "withdrawn" or "rules" in stages:
        return "stated"
    return "read" if stages else None
