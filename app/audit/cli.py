"""`leadgate audit`."""

import sys
from datetime import datetime
from typing import get_args
from uuid import UUID

import click

from app.audit import explanation, log, reconciliation, reproduction, verification
from app.audit.export import Format, exported
from app.audit.savings import savings as savings_in
from app.cli.options import json_option, note_reading, option, since_option, until_option, with_services
from app.cli.terminal import fail, harmless, out, print_json, print_table, say
from app.sources.outcomes import EventState
from app.wiring import Services
from pipeline.verdict import Action

_DOLLARS = click.FloatRange(0, 1e12)


@click.group()
def audit() -> None:
    """Explain, verify, reproduce and export the decision log."""


@audit.command()
@click.argument("decision_id", type=click.UUID)
@json_option
@with_services
async def explain(services: Services, decision_id: UUID, as_json: bool) -> None:
    """Tell one decision in words."""
    await note_reading(services, decision_id)
    told = await explanation.explain(services.database, decision_id)
    if as_json:
        print_json(told)
        return
    for section in told.sections:
        out.print(section.title, style="bold")
        out.print("".join(f"  {harmless(line)}\n" for line in section.lines), soft_wrap=True)


@audit.command()
@option("--checkpoint", help="As an earlier run printed it. The chain must still hold it.")
@json_option
@with_services
async def verify(services: Services, checkpoint: str | None, as_json: bool) -> None:
    """Name each row of the log that was edited, removed or inserted."""
    await note_reading(services)
    report = await verification.verify(services.database, checkpoint)
    if as_json:
        print_json(report)
    elif report.intact:
        held = " The checkpoint holds." if report.checkpoint_holds else ""
        out.print(f"The log is intact: {report.sealed:,} sealed rows.{held}")
        out.print(f"Keep this checkpoint elsewhere, and give it next time:\n{report.checkpoint}", soft_wrap=True)
    elif report.findings:
        print_table(("table", "row", "was"), ((one.table, one.row, one.change) for one in report.findings))
    if report.checkpoint_holds is False:
        say("The chain does not hold that checkpoint: it was cut short or rewritten, or this is another database.")
    if not report.intact:
        counts = "".join(f" Changed in {table}: {count:,}." for table, count in report.changed.items())
        fail(f"The log does not verify.{counts}")


@audit.command()
@click.argument("decision_id", type=click.UUID, required=False)
@since_option
@until_option
@json_option
@with_services
async def reproduce(
    services: Services, decision_id: UUID | None, since: datetime | None, until: datetime | None, as_json: bool
) -> None:
    """Make decisions again from their stored facts and policy, and compare."""
    await note_reading(services, decision_id)
    if decision_id:
        await log.find(services.database, decision_id)
    report = await reproduction.reproduce(services.database, log.Filters(id=decision_id, since=since, until=until))
    if as_json:
        print_json(report)
    else:
        if rows := [(one.decision_id, one.field, one.logged, one.reproduced) for one in report.differences]:
            print_table(("decision", "field", "logged", "reproduced"), rows)
        out.print(f"The same: {report.same:,}. Different: {report.different:,}.")
        out.print(f"Left out: {report.by_people:,} by people, and {report.erased:,} erased.")
    if report.different:
        sys.exit(1)


@audit.command()
@click.option("--format", "kind", type=click.Choice(get_args(Format)), default="csv", show_default=True)
@click.option("--action", type=click.Choice(get_args(Action)))
@since_option
@until_option
@with_services
async def export(
    services: Services, kind: Format, action: str | None, since: datetime | None, until: datetime | None
) -> None:
    """Write decisions to standard output, oldest first."""
    await note_reading(services)
    async for chunk in exported(services.database, log.Filters(action=action, since=since, until=until), kind):
        click.echo(chunk, nl=False)


@audit.command()
@since_option
@until_option
@json_option
@with_services
async def reconcile(services: Services, since: datetime | None, until: datetime | None, as_json: bool) -> None:
    """Show that every event received is in exactly one state."""
    await note_reading(services)
    report = await reconciliation.reconcile(services.database, since, until)
    if as_json:
        print_json(report)
    else:
        counts = ((source, sum(states.values()), *states.values()) for source, states in report.sources.items())
        print_table(("source", "received", *get_args(EventState)), counts)
        if rows := [(one.event_id, one.decision_id, one.problem) for one in report.discrepancies]:
            print_table(("event", "decision", "problem"), rows)
    if not report.balanced:
        fail("The events and the decisions do not agree.")
    say(f"Events received: {report.received:,}. Each is accounted for.")


@audit.command()
@since_option
@until_option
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
    await note_reading(services)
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
