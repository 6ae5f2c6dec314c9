"""`leadgate model`."""

from collections.abc import Sequence
from pathlib import Path

import click
import msgspec
from msgspec.structs import replace

from app.cli.options import FILE, json_option, map_option, option, with_services
from app.cli.terminal import err, fail, out, print_json, print_table, progress_bar, say
from app.deciders.cli import attempt_with_progress, calibrate, compare, known_decider
from app.model import versions
from app.model.figures import duplicate_bars, print_pairs
from app.model.labelled import read_labelled
from app.model.training import served, trained, with_fitted_matcher
from app.policy.cli import say_untrained
from app.review.labels import labelled_leads
from app.settings import local_user
from app.wiring import Services
from models.labels import Example, read_example
from models.local.bundle import Bundle
from models.local.engines import prepare_engine
from models.matching import LabelledPair, score_pairs
from pipeline.answers import LOCAL

BASE = "base"
FEWEST_PAIRS = 20

_reviews_option = option("--reviews", is_flag=True, help="Read the labels that reviews and spot checks gave to leads.")


@click.group(commands=[compare, calibrate])
def model() -> None:
    """Measure and compare models, and train and switch the local one."""


@model.command()
def prepare() -> None:
    """Fetch and export the starter model now, so that a later start needs no network."""
    with err.status("Preparing"):
        prepare_engine(Bundle.read(), say)
    say("The model is ready.")


@model.command("eval")
@click.argument("file", type=FILE, required=False)
@_reviews_option
@option("--model", "version", help="A version, `starter`, or a model's folder. Left out, the active model.")
@option("--decider", default=LOCAL, help="Who answers: `local`, a decider of the --config file, or `llm`.")
@option("--precision", default=0.98, type=click.FloatRange(0.5, 0.999), help="What suggested thresholds aim for.")
@option("--html", type=click.Path(dir_okay=False, writable=True, path_type=Path), help="Also write this report.")
@map_option
@json_option
@with_services
async def evaluate_model(
    services: Services,
    file: Path | None,
    reviews: bool,
    version: str | None,
    decider: str,
    precision: float,
    html: Path | None,
    columns: dict[str, str],
    as_json: bool,
) -> None:
    """Measure the model and the policy on labelled leads, or the duplicate matcher on labelled pairs."""
    from models.evaluation import evaluate, html_report, print_report, report_on

    policy = services.policies.active
    examples, pairs = await _labelled(services, [file] if file else [], columns, reviews)
    bundle = await _bundle(services, version)
    if pairs:
        if examples or html:
            fail("Pairs are scored on their own, with no leads in the file and no --html.")
        scored = score_pairs(bundle.matcher, pairs, *duplicate_bars(policy))
        return print_json(scored) if as_json else print_pairs(f"{len(pairs):,} pairs", {bundle.version: scored})

    if known_decider(services, decider) == LOCAL:
        say_untrained(bundle.manifest, policy)
        local = served(bundle)
        with progress_bar() as bar:
            task = bar.add_task("Reading", total=len(examples))
            report = await evaluate(local, examples, policy, precision=precision, progress=lambda: bar.advance(task))
    else:
        attempts = await attempt_with_progress(services, decider, examples)
        report = report_on(examples, [answers for answers, _ in attempts], policy, precision)
        report = replace(report, first_error=next((call.error for _, call in attempts if call and call.error), None))
    print_json(report) if as_json else print_report(report, out)
    if html:
        html.write_text(html_report(report), encoding="utf-8")
        say(f"The report is in {html}.")
    return None


@model.command()
@click.argument("files", type=FILE, nargs=-1)
@_reviews_option
@option("--from", "start", help=f"A version, `starter`, a model's folder, or `{BASE}`. Left out, the active model.")
@option("--epochs", default=5, type=click.IntRange(1, 100), help="Passes over the labels.")
@option("--out", "folder", type=click.Path(file_okay=False, path_type=Path), help="Also write the model here.")
@map_option
@with_services
async def train(
    services: Services,
    files: tuple[Path, ...],
    reviews: bool,
    start: str | None,
    epochs: int,
    folder: Path | None,
    columns: dict[str, str],
) -> None:
    """Train on labelled leads, or fit the matcher to labelled pairs. The new model is stored, and not activated."""
    policy = services.policies.active
    examples, pairs = await _labelled(services, files, columns, reviews)
    if pairs and len(pairs) < FEWEST_PAIRS:
        fail(f"Fitting the matcher needs at least {FEWEST_PAIRS} pairs, and there are {len(pairs)}.")
    bundle = None if start == BASE else await _bundle(services, start)
    if examples or bundle is None:
        bundle = trained(examples, bundle, policy, epochs)
    if pairs:
        bundle = with_fitted_matcher(pairs, bundle, policy)
    if folder:
        bundle.write(folder)
    origins = [file.name for file in files] + ["reviews"] * reviews
    note = f"{len(examples):,} leads and {len(pairs):,} pairs from {', '.join(origins)}"
    await versions.keep(services.database, bundle, note)
    out.print(f"Stored as {bundle.version}. To use it: leadgate model activate {bundle.version}")


@model.command("list")
@with_services
async def list_models(services: Services) -> None:
    """List the models."""
    active = await versions.active_version(services.database)
    rows = [(versions.STARTER, "", f"ships with Leadgate, as {Bundle.read().version}")]
    rows += [
        (one.version, f"{one.created_at:%Y-%m-%d %H:%M}", one.note) for one in await versions.listed(services.database)
    ]
    print_table(("", "version", "made (UTC)", ""), (("active" if row[0] == active else "", *row) for row in rows))


@model.command()
@click.argument("version")
@with_services
async def activate(services: Services, version: str) -> None:
    """Make VERSION, `starter` or a model's folder the model of every replica."""
    bundle = await _bundle(services, version)
    if Path(version).is_dir():
        await versions.keep(services.database, bundle, f"from the folder {Path(version).name}")
    await _switch(services, bundle, is_rollback=False)


@model.command()
@with_services
async def rollback(services: Services) -> None:
    """Go back to the model that was active before this one."""
    previous = await versions.load(services.database, await versions.previous_version(services.database))
    await _switch(services, previous, is_rollback=True)


async def _labelled(
    services: Services, files: Sequence[Path], columns: dict[str, str], reviews: bool
) -> tuple[list[Example], list[LabelledPair]]:
    if not (files or reviews):
        raise click.UsageError("Name a file of labels, or give --reviews.")
    policy = services.policies.active
    examples, pairs = read_labelled(files, columns, policy) if files else ([], [])
    rows = await labelled_leads(services.database, policy) if reviews else []
    if not (files or rows):
        fail("No review or spot check has given a label yet.")
    return examples + [read_example(row, policy.questions, policy.sizes) for row in rows], pairs


async def _bundle(services: Services, version: str | None) -> Bundle:
    if version and Path(version, "manifest.json").is_file():
        try:
            return Bundle.read(Path(version))
        except msgspec.DecodeError as error:
            fail(f"{version} is no model that this Leadgate can read: {error}.")
    return await versions.load(services.database, version or await versions.active_version(services.database))


async def _switch(services: Services, bundle: Bundle, *, is_rollback: bool) -> None:
    with err.status("Preparing"):
        prepare_engine(bundle, say)  # A model that cannot run here is not activated.
    await versions.activate(services.database, bundle.version, local_user(), is_rollback=is_rollback)
    say_untrained(bundle.manifest, services.policies.active)
    out.print(f"{bundle.version} is active. Each replica keeps its present model until it has loaded this one.")
