"""A row that matched, in words that a salesperson understands."""

import re

from pipeline.answers import likeliest
from pipeline.consent import ConsentEntry
from pipeline.facts import Facts
from pipeline.policy.rows import Attempt, ProbabilityTest
from pipeline.sizing import Distribution, Sizes, Unit

_MEANINGS = {
    ("owner", "smb"): "reads as a small buyer",
    ("owner", "mid_market"): "reads as a buyer of middle size",
    ("owner", "strategic"): "reads as a large buyer",
    ("owner", "unsized"): "reads as a buyer who gives no size",
    ("owner", "partner"): "wants to be a partner",
    ("owner", "not_sales"): "is not a sales enquiry",
    ("contact_allowed", "no"): "asks not to be contacted",
    ("contact_allowed", "review"): "limits how we may make contact",
    ("brand_risk", "high"): "could harm the company's name",
    ("brand_risk", "medium"): "needs care",
    ("priority", "high"): "is ready to buy soon",
    ("priority", "low"): "has no plan to buy soon",
}
_DOUBTS = {("contact_allowed", "yes"): "may limit how we make contact", ("brand_risk", "low"): "may need care"}
_SEATS = re.compile(r"\b(?:seat|licen[cs]e)s?\b", re.IGNORECASE)


def why_matched(attempt: Attempt, facts: Facts, sizes: Sizes) -> str:
    tests = [condition for condition in attempt.row.conditions if isinstance(condition, ProbabilityTest)]
    meanings = [meaning for test in tests if (meaning := _meaning(test, facts, sizes))]
    return "; ".join([*meanings, attempt.words])


def why_unanswered(attempt: Attempt) -> str:
    return f"the model has no answer to {' or '.join(attempt.unanswered)}, which {attempt.row.id} tests"


def why_opted_out(in_force: tuple[ConsentEntry, ...]) -> str:
    """Cites the first objection. There is none on the ledger yet when the lead itself brings it."""
    if not in_force:
        return "the lead says that consent is withdrawn"
    return f"opted out on {in_force[0].occurred_at:%Y-%m-%d} ({in_force[0].source})"


def why_unchosen(owner: Distribution | None) -> str:
    if not owner:
        return "no rule or threshold chose an owner"
    option = likeliest(owner)
    return f"no rule or threshold chose an owner; the model's best guess is {option}, at {owner[option]:.2f}"


def _meaning(test: ProbabilityTest, facts: Facts, sizes: Sizes) -> str | None:
    answer = test.question, test.option
    if test.question in facts.picks:
        return None
    if test.bounds.above is None:
        return _DOUBTS.get(answer)
    if answer == ("duplicate", "yes") and (candidate := facts.known.candidate):
        findings = [evidence.finding for evidence in candidate.likeness.evidence if evidence.weight > 0]
        return f"looks like an earlier lead ({', '.join(findings)})" if findings else "looks like an earlier lead"
    size = facts.answers.size
    if test.question == "owner" and size and (found := size.deciding_count(test.option, sizes)):
        return _size(*found, facts.lead.message or "")
    return _MEANINGS.get(answer)


def _size(count: int, unit: Unit, message: str) -> str:
    amount = f"{count:,} {unit.removesuffix('s') if count == 1 else unit}"
    if unit == "employees":
        return f"has {amount}"
    # "There are six of us" counts seats too, but does not ask for any.
    return f"asks for {amount}" if _SEATS.search(message) else f"needs {amount}"
