"""The table that `model compare` prints."""

from collections.abc import Callable

from app.cli.terminal import print_table, say
from app.deciders.comparison import Comparison, Entrant
from models.evaluation.shares import Share


def print_comparison(comparison: Comparison) -> None:
    entrants = comparison.deciders

    def row(title: str, cell: Callable[[Entrant], object]) -> tuple[object, ...]:
        return title, *map(cell, entrants)

    precisions = {
        one.name: {" ".join(filter(None, (r.action, r.team))): r.precision for r in one.report.policy.routes}
        for one in entrants
    }
    routes = sorted({route for by_route in precisions.values() for route in by_route})
    rows = [
        row("leads", lambda one: one.report.leads),
        row("errors", lambda one: one.errors),
        row("routed alone", lambda one: _share(one.report.policy.automatic)),
        row("of those, right", lambda one: _share(one.report.policy.automatic_precision)),
        *((f"  {route}", *(_share(precisions[one.name].get(route)) for one in entrants)) for route in routes),
        row("opt-outs that went ahead", lambda one: _share(one.report.policy.opt_outs_approved.share)),
        row("high risks that went ahead", lambda one: _share(one.report.policy.high_risks_approved.share)),
        row("p50 ms", lambda one: "" if one.p50_ms is None else f"{one.p50_ms:.0f}"),
        row("p95 ms", lambda one: "" if one.p95_ms is None else f"{one.p95_ms:.0f}"),
        row("cost per 1,000", lambda one: "" if one.cost_per_1000 is None else f"${one.cost_per_1000:.4f}"),
    ]
    print_table(("", *(one.name for one in entrants)), rows)
    for one in entrants:
        if one.first_error:
            say(f"First error of {one.name}: {one.first_error}")
    if comparison.against == "outcomes":
        say("Right means the live decider's answers, as the LLM and reviewers corrected them. That favours it.")


def _share(share: Share | None) -> str:
    return f"{share.value:.1%} ({share.count}/{share.total})" if share and share.value is not None else ""
