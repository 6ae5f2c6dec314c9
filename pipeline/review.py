"""What follows when a person answers a decision."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from pipeline.case import Case
from pipeline.consent import ConsentEntry, channel_of, standing
from pipeline.decide import decide
from pipeline.facts import Facts
from pipeline.policy import Policy
from pipeline.verdict import BuiltIn, Verdict

ReviewAction = Literal["release", "assign", "block", "opt_out", "reject", "merge", "separate", "overturn"]
_DONE = {
    "release": "released",
    "assign": "assigned",
    "block": "blocked",
    "opt_out": "recorded as an opt-out",
    "reject": "rejected",
    "merge": "found to be the same person",
    "separate": "found to be another person",
    "overturn": "found to be no opt-out",
}


class Review(Struct, frozen=True, forbid_unknown_fields=True):
    action: ReviewAction
    owner: Annotated[str | None, Meta(description="For `assign`: the address of the new owner.")] = None
    team: Annotated[str | None, Meta(description="For `assign`: the team whose turn it is.")] = None
    note: Annotated[str, Meta(max_length=2000, description="Why. It is logged in the reason.")] | None = None
    labels: Annotated[
        dict[str, str], Meta(description="Right answers for training, beyond what `action` implies.")
    ] = {}

    @property
    def lets_through(self) -> bool:
        return self.action in ("release", "assign", "overturn")


class ReviewError(ValueError):
    """The answer does not fit the state of the lead."""


def consent_changes(review: Review, facts: Facts, holds: frozenset[str], reviewer: str) -> list[ConsentEntry]:
    """The entries by which this answer lifts an opt-out. They bear the lead's own time, and so lift none later."""
    known = facts.known
    entries = known.consent + (known.person.consent if known.person else ())
    in_force = dict.fromkeys(standing(entries, "email").opt_outs + standing(entries, "phone").opt_outs)
    if review.action == "overturn":
        misread = [entry for entry in in_force if entry.read_by_model and entry.occurred_at == facts.at]
        if not misread:
            raise ReviewError("Only an opt-out that the model read in this very lead can be overturned.")
        return [replace(entry, kind="overturned", source=f"review by {reviewer}") for entry in misread]
    if review.lets_through and BuiltIn.TICKED_AFTER_OPT_OUT in holds:
        source = f"ticked box, accepted by {reviewer}"
        # The box answers the objections that held the lead. A separate "do not call" stays.
        objections = {entry.occurred_at for entry in standing(entries, channel_of(facts.lead)).opt_outs}
        lifted = [entry for entry in in_force if entry.occurred_at in objections]
        return [replace(e, kind="opt_in", occurred_at=facts.at, source=source, read_by_model=False) for e in lifted]
    return []


def reviewed(review: Review, facts: Facts, policy: Policy, reviewer: str) -> Verdict:
    """`facts` already has the holding rows waived and the consent changes made."""
    verdict = decide(facts, policy)
    note = (review.note or "").strip()
    done = f"{_DONE[review.action]} by {reviewer}" + (f" ({note})" if note else "")
    ruling = replace(verdict, rule=BuiltIn.REVIEWER.value, why=done, skipped=())
    if review.action in ("block", "opt_out", "reject"):
        team, owner = Case(facts, policy).recipient(None)
        stopped = replace(ruling, team=team, owner=owner, brief=False)
        if review.action == "reject":
            return replace(stopped, action="reject")
        opts_out = "stated" if review.action == "opt_out" else verdict.opts_out
        return replace(stopped, action="block", contact="no", opts_out=opts_out)

    if verdict.opted_out and review.action in ("release", "assign"):
        raise ReviewError(
            f"No review lifts an opt-out ({verdict.why}). Record the person's opt-in first or, "
            'if the model misread a message, answer that decision with "overturn".'
        )
    if review.action == "assign" and verdict.action != "block":
        team = review.team or policy.team_of(review.owner)
        return replace(ruling, action="assign", contact="yes", team=team, owner=review.owner, holds=frozenset())
    return replace(verdict, why=f"{done}; {verdict.why}")
