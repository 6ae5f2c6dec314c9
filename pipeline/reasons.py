"""A row that matched, in words that a salesperson understands."""

from pipeline.consent import ConsentEntry
from pipeline.facts import Facts
from pipeline.policy.rows import Attempt, ProbabilityTest
from pipeline.sizing import Distribution, Sizes

_MEANINGS = {
    ("owner", "smb"): "reads as a small buyer",
    ("owner", "mid_market"): "reads as a buyer of middle size",
    ("owner", "strategic"): "reads as a large buyer",
    ("owner", "unsized"): "reads as a buyer who gives no size",
    ("owner", "partner"): "wants to be a partner",
    ("owner", "not_sales"): "is no sales enquiry",
    ("contact_allowed", "no"): "asks not to be contacted",
    ("contact_allowed", "review"): "limits how we may make contact",
    ("brand_risk", "high"): "could harm the company's name",
    ("brand_risk", "medium"): "needs care",
}
_DOUBTS = {("contact_allowed", "yes"): "may limit how we make contact", ("brand_risk", "low"): "may need care"}


def why_matched(attempt: Attempt, facts: Facts, sizes: Sizes) -> str:
    tests = [condition for condition in attempt.row.conditions if isinstance(condition, ProbabilityTest)]
    meanings = [meaning for test in tests if (meaning := _meaning(test, facts, sizes))]
    return "; ".join([*meanings, attempt.words])


def why_opted_out(entry: ConsentEntry) -> str:
    return f"opted out on {entry.occurred_at:%Y-%m-%d} ({entry.source})"


def why_unchosen(owner: Distribution | None) -> str:
    if not owner:
        return "no row chose an owner"
    option, p = max(owner.items(), key=lambda answer: answer[1])
    return f"no row chose an owner; the likeliest is {option}, at {p:.2f}"


def _meaning(test: ProbabilityTest, facts: Facts, sizes: Sizes) -> str | None:
    answer = test.question, test.option
    if test.bounds.above is None:
        return _DOUBTS.get(answer)
    if answer == ("duplicate", "yes") and (candidate := facts.known.candidate):
        findings = [evidence.finding for evidence in candidate.likeness.evidence if evidence.weight > 0]
        return f"is like an earlier lead ({', '.join(findings)})"
    size = facts.answers.size
    if test.question == "owner" and size and (found := size.deciding_count(test.option, sizes)):
        count, unit = found
        return f"asks for {count:,} seats" if unit == "seats" else f"has {count:,} employees"
    return _MEANINGS.get(answer)
