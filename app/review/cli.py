"""`leadgate review`."""

import sys

import click

from app.cli.options import json_option, note_reading, option, with_services
from app.cli.terminal import out, print_json, print_table, say
from app.review.labels import labelled_leads, labelled_pairs
from app.review.quality import quality as quality_in
from app.wiring import Services
from models.evaluation.shares import Share


@click.group()
def review() -> None:
    """What reviewers have found. The queue itself is in the console."""


@review.command()
@option("--pairs", is_flag=True, help="Those of doubtful duplicates, in place of those of leads.")
@with_services
async def labels(services: Services, pairs: bool) -> None:
    """Print the labels as JSON Lines, which `model train` and `model eval` read."""
    await note_reading(services)
    database = services.database
    rows = await labelled_pairs(database) if pairs else await labelled_leads(database, services.policies.active)
    for row in rows:
        print_json(row)
    say(f"{len(rows):,} labelled {'pairs' if pairs else 'leads'}.")


@review.command()
@json_option
@with_services
async def quality(services: Services, as_json: bool) -> None:
    """Show precision and calibration by week, from spot checks. On drift, the exit status is 1."""
    found = await quality_in(services.database)
    if as_json:
        print_json(found)
    elif found.weeks:
        weeks = ((week.monday, *_cells(week.precision, week.calibration_error)) for week in found.weeks)
        total = ("in all", *_cells(found.precision, found.calibration_error))
        print_table(("week of", "checks", "precision", "95% interval", "calibration error"), (*weeks, total))
    else:
        out.print("No decision has been spot-checked yet. The console offers some, under Spot checks.")
    for warning in found.warnings:
        say(f"Warning: {warning}")
    if found.warnings:
        sys.exit(1)


def _cells(precision: Share, error: float | None) -> tuple[object, ...]:
    interval = f"{precision.low:.1%} to {precision.high:.1%}"
    return precision.total, f"{precision.value:.1%}", interval, None if error is None else f"{error:.3f}"
