"""`leadgate audit`."""

from datetime import datetime

import click

from app.audit.savings import savings as savings_in
from app.cli.options import json_option, option, time_option, with_services
from app.cli.terminal import out, print_json, print_table, say
from app.wiring import Services

_DOLLARS = click.FloatRange(0, 1e12)


@click.group()
def audit() -> None:
    """Reports from the decision log."""


@audit.command()
@time_option("--since", "From this date or time.")
@time_option("--until", "Before this date or time.")
@option("--llm-cost-per-1000", "llm_cost", type=_DOLLARS, help="Left out, what the logged escalations cost.")
@option("--hosting-cost", default=0.0, type=_DOLLARS, help="What running Leadgate cost in the period.")
@json_option
@with_services
async def savings(
    services: Services,
    since: datetime | None,
    until: datetime | None,
    llm_cost: float | None,
    hosting_cost: float,
    as_json: bool,
) -> None:
    """Who settled the leads, and the LLM cost that was avoided."""
    report = await savings_in(services.database, since, until, llm_cost, hosting_cost)
    if as_json:
        print_json(report)
        return
    rows = ((name, f"{count:,}", f"{report.shares[name]:.1%}") for name, count in report.settled.items())
    print_table(("settled by", "leads", "share"), rows)
    for purpose, spent in report.spent.items():
        out.print(f"Spent on {purpose} calls: {_dollars(spent)}")
    if report.llm_cost_per_1000 is None or report.avoided_cost is None or report.net is None:
        say("No escalation in the log has a price. For the avoided cost, give --llm-cost-per-1000.")
        return
    formula = f"{report.decisions:,} / 1,000 x {_dollars(report.llm_cost_per_1000)} x {report.share_without_llm:.1%}"
    out.print(f"Avoided: {formula} = {_dollars(report.avoided_cost)}")
    out.print(f"Net, after {_dollars(report.hosting_cost)} for hosting: {_dollars(report.net)}")


def _dollars(amount: float) -> str:
    """Calls cost fractions of a cent, which must not look free."""
    return f"{'-' if amount < 0 else ''}${abs(amount):,.{4 if 0 < abs(amount) < 0.01 else 2}f}"
