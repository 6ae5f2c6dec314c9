"""What the terminal and the page both say, so that they say it alike."""

from typing import NamedTuple

from models.evaluation.report import Mistakes, PolicyReport, QuestionReport, RouteReport, Suggestion
from models.evaluation.shares import Share

NOTHING = "–"
LARGEST_MATRIX = 8
TOP_CONFUSIONS = 10


class Confusion(NamedTuple):
    label: str
    answer: str
    leads: int


class MistakeKind(NamedTuple):
    title: str
    mistakes: Mistakes
    is_false_approval: bool = False


def percent(value: float | None) -> str:
    """Never rounds a mistake away to 0% or 100%."""
    if value is None:
        return NOTHING
    return f"{value:.0%}" if value in (0, 1) else f"{min(max(value, 0.001), 0.999):.1%}"


def interval(share: Share) -> str:
    return f"{percent(share.low).removesuffix('%')}–{percent(share.high).removesuffix('%')}" if share.total else ""


def out_of(share: Share) -> str:
    return f"{share.count:,} of {share.total:,}"


def decimal(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.3f}"


def threshold(above: float | None) -> str:
    if above is None:
        return NOTHING
    return f"{above:.2f}" if round(above, 2) == above else f"{above:g}"


def route_name(route: RouteReport) -> str:
    return f"{route.action} to {route.team}" if route.team else route.action


def why_no_threshold(suggestion: Suggestion) -> str:
    if suggestion.labels_needed is None:
        return "no threshold gets there"
    needed = suggestion.labels_needed
    step = 10 ** max(0, len(str(needed)) - 2)
    return f"too few labels: needs about {needed + -needed % step:,}"


def why_unscored(question: QuestionReport) -> str | None:
    if question.accuracy.total:
        return None
    if question.unanswered:
        return "unanswered"
    return "every call failed" if question.failed else "no labels"


def mistake_kinds(policy: PolicyReport) -> list[MistakeKind]:
    return [
        MistakeKind("Opt-outs that went ahead", policy.opt_outs_approved, is_false_approval=True),
        MistakeKind("High risks that went ahead", policy.high_risks_approved, is_false_approval=True),
        MistakeKind("Harmless buyers held", policy.harmless_buyers_held),
        MistakeKind("Harmless buyers with no sure owner", policy.harmless_buyers_without_owner),
    ]


def top_confusions(question: QuestionReport) -> list[Confusion]:
    cells = (Confusion(label, *cell) for label, row in question.confusion.items() for cell in row.items())
    return sorted((c for c in cells if c.label != c.answer), key=lambda c: -c.leads)[:TOP_CONFUSIONS]
