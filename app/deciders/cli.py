"""`leadgate model compare` and `leadgate model calibrate`."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click
from msgspec.structs import replace

from app.cli.options import FILE, json_option, map_option, option, time_option, with_services
from app.cli.terminal import fail, print_json, print_table, progress_bar, say
from app.config import LLM
from app.deciders.comparison import Attempted, Comparison, attempt_all, entrant
from app.deciders.figures import print_comparison
from app.deciders.shadow_traffic import from_shadow_traffic
from app.model.labelled import read_labelled
from app.wiring import Services
from models.labels import Example
from models.remote import FEWEST_LABELS, fit_temperatures
from pipeline.answers import LOCAL
from pipeline.policy.document import suggestion


@click.command()
@click.argument("file", type=FILE, required=False)
@option("--decider", "names", multiple=True, help="One to compare, `local` or `llm`. Left out, all that are set up.")
@option("--shadow", is_flag=True, help="Compare on logged shadow traffic, in place of a file. It makes no calls.")
@time_option("--since", "With --shadow: from this date or time.")
@map_option
@json_option
@with_services
async def compare(
    services: Services,
    file: Path | None,
    names: tuple[str, ...],
    shadow: bool,
    since: datetime | None,
    columns: dict[str, str],
    as_json: bool,
) -> None:
    """Put deciders and the LLM side by side on labelled leads. Each lead is sent to each of them."""
    policy = services.policies.active
    if shadow == bool(file):
        fail("Give either a FILE of labelled leads or --shadow.")
    if (shadow and names) or (file and since):
        fail("--decider goes with a FILE, and --since with --shadow.")
    if file:
        examples = _labelled_leads(services, file, columns)
        entrants = [
            entrant(name, examples, await attempt_with_progress(services, name, examples), policy)
            for name in [known_decider(services, name) for name in dict.fromkeys(names)] or _names(services)
        ]
    elif not (entrants := await from_shadow_traffic(services.database, policy, since)):
        fail("No shadow has answered yet. Name one in the policy, as in `shadow: clef`, and let leads come in.")
    comparison = Comparison("labels" if file else "outcomes", entrants)
    print_json(comparison) if as_json else print_comparison(comparison)


@click.command()
@click.argument("file", type=FILE)
@option("--decider", "name", required=True, help="A decider of the --config file.")
@map_option
@with_services
async def calibrate(services: Services, file: Path, name: str, columns: dict[str, str]) -> None:
    """Fit a remote decider's probabilities to labelled leads. Every replica uses the result at once."""
    if name in (LOCAL, LLM):
        fail("`model train` calibrates the local model, and the LLM gives no probabilities.")
    known_decider(services, name)
    examples = _labelled_leads(services, file, columns)
    if max(Counter(question for example in examples for question in example.labels).values()) < FEWEST_LABELS:
        fail(f"No question has the {FEWEST_LABELS} labels that it takes to calibrate. A few hundred are better.")
    services.deciders.forget_calibrations()
    attempts = await attempt_with_progress(services, name, examples)
    if errors := [call.error for _, call in attempts if call and call.error]:
        say(f"{len(errors):,} of {len(attempts):,} leads got no answer. The first error: {errors[0]}")
    versions = Counter(answers.model_version for answers, _ in attempts if answers.model_version)
    version = max(versions, key=versions.__getitem__, default="")
    of_version = [
        answers if answers.model_version == version else replace(answers, given={}) for answers, _ in attempts
    ]
    if not (temperatures := fit_temperatures(examples, of_version)):
        fail(f"{name} answered too few labelled leads, so its calibration stays as it was.")
    await services.deciders.keep_calibration(name, version, temperatures)
    print_table(("question", "temperature (above 1: it was too sure)"), temperatures.items(), f"{name}, {version}")


def known_decider(services: Services, name: str) -> str:
    if name not in _names(services):
        fail(f'"{name}" is no decider in the --config file. {suggestion(name, _names(services))}')
    return name


async def attempt_with_progress(services: Services, name: str, examples: Sequence[Example]) -> list[Attempted]:
    if name == LOCAL:
        await services.models.refresh()
    with progress_bar() as bar:
        task = bar.add_task(f"Asking {name}", total=len(examples))
        return await attempt_all(services.router, name, examples, lambda: bar.advance(task))


def _labelled_leads(services: Services, file: Path, columns: dict[str, str]) -> list[Example]:
    examples, _ = read_labelled([file], columns, services.policies.active)
    if not any(example.labels for example in examples):
        fail(f"{file} has only labelled pairs, and `duplicate` is always answered locally. Give labelled leads.")
    return examples


def _names(services: Services) -> list[str]:
    return [LOCAL, *services.deciders.remote, *([LLM] if services.router.llm else [])]
