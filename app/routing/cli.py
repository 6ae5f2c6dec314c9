"""`leadgate route`."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
from rich.text import Text

from app.audit.decision import Decision
from app.cli.options import FILE, dry_run_option, json_option, map_option, option, with_services
from app.cli.terminal import fail, print_json, print_table, progress_bar, say
from app.files import read_rows
from app.files.columns import mapped, survey
from app.routing.batches import route_rows
from app.wiring import Services
from pipeline.normalising import field_name, normalise

MOST_SHOWN = 200
BULK, NICENESS = 500, 10
"""A file of so many rows leaves the cores to live leads whenever those need them."""
_COLOURS = {"assign": "green", "merge": "cyan", "review": "yellow", "reject": "magenta", "block": "red"}


@click.command()
@click.argument("file", type=FILE)
@dry_run_option
@json_option
@map_option
@option("--source", default="file", help="Where the leads come from. An external id holds within one source.")
@option("--again", is_flag=True, help="Also decide the rows that an earlier run on this file has decided.")
@with_services
async def route(
    services: Services, file: Path, dry_run: bool, as_json: bool, columns: dict[str, str], source: str, again: bool
) -> None:
    """Decide each lead in a CSV, JSON, JSON Lines or XLSX file."""
    total, headers = survey(file, columns)
    if headers and not any(map(field_name, headers)):
        fail(f"{file}: no column is a lead's field. Name one with --map, as in --map '{headers[0]}=email'.")
    await services.models.refresh()
    if services.models.problem:
        say(f"{services.models.problem}\nExact rules still apply, and leads with a message go to review.")
    if total >= BULK:
        os.nice(NICENESS)  # Before the model's threads start, which inherit it.

    shown: list[tuple[int, Decision]] = []
    actions: Counter[str] = Counter()
    routed_before = 0
    rows = mapped(read_rows(file), columns)
    async with services.router.rehearsing(dry_run) as router:
        with progress_bar() as bar:
            task = bar.add_task("Routing", total=total)
            async for routed in route_rows(router, rows, source, None if again or dry_run else file.name):
                actions[routed.decision.action if routed.decision else "unreadable"] += 1
                routed_before += routed.was_routed
                if routed.decision is None:
                    say(f"{file}: row {routed.row.number}: {routed.problem}")
                elif as_json:
                    print_json(routed.decision)
                elif len(shown) < MOST_SHOWN:
                    shown.append((routed.row.number, routed.decision))
                bar.advance(task)

    if shown:
        print_decisions(shown, "row")
    _summarise(actions, routed_before, dry_run=dry_run, as_json=as_json)


def print_decisions(decisions: Sequence[tuple[object, Decision]], numbered_by: str) -> None:
    def cells(number: object, decision: Decision) -> tuple[object, ...]:
        lead = normalise(decision.input)
        action = Text(decision.action, style=_COLOURS.get(decision.action, ""))
        said = "\n".join((decision.reason, *decision.warnings))
        return number, lead.email or lead.phone or lead.name, action, decision.rule, said

    print_table((numbered_by, "lead", "action", "rule", "reason"), (cells(*pair) for pair in decisions))


def _summarise(actions: Counter[str], routed_before: int, *, dry_run: bool, as_json: bool) -> None:
    total = actions.total()
    counts = ", ".join(f"{count:,} {action}" for action, count in actions.most_common())
    click.echo(f"{total:,} {'lead' if total == 1 else 'leads'}: {counts or 'none'}", err=as_json)
    if not as_json and total - actions["unreadable"] > MOST_SHOWN:
        say(f"The table shows the first {MOST_SHOWN}. --json prints them all.")
    if routed_before:
        say(f"An earlier run decided {routed_before:,} of them, shown here as they were. --again decides them anew.")
    if actions["escalate"] and not dry_run:
        say("The escalated leads are settled by a running `leadgate serve` or `leadgate worker`.")
    if dry_run:
        say("This was a dry run: nothing was stored.")
    if actions["unreadable"]:
        fail("Mend the unreadable rows and run it again. The others will not be decided twice.")
