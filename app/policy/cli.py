"""`leadgate policy`."""

import sys
from datetime import datetime
from pathlib import Path

import click

from app.cli.options import FILE, json_option, note_reading, option, time_option, with_services
from app.cli.terminal import err, fail, harmless, out, print_json, print_table, say
from app.files.encoding import open_text
from app.model import versions as model_versions
from app.policy import checks, diffs, service, versions
from app.policy.files import Draft, PolicyFile
from app.policy.replay import replay as replay_over
from app.policy.versions import Stored
from app.settings import local_user
from app.wiring import Services
from models.local.bundle import Manifest
from pipeline.policy import Policy
from pipeline.policy.examples import parse_examples

_author = option("--author", help="Who makes the change. Left out, this machine's user.")
_reason = option("--reason", help="Why. It is kept in the history.")


@click.group()
def policy() -> None:
    """Check, try and change the policy."""


@policy.command()
@click.argument("file", type=FILE, required=False)
@with_services
async def check(services: Services, file: Path | None) -> None:
    """Check FILE, or else the policy in use, against the active model."""
    checked = (await _draft(services, file)).policy
    await _say_warnings(services, checked, file)
    rows = f"{len(checked.rules)} rules, {len(checked.thresholds)} thresholds"
    out.print(f"The policy is valid: version {checked.version}, with {rows} and {len(checked.teams)} teams.")


@policy.command()
@click.argument("file", type=FILE, required=False)
@option("--tests", type=FILE, help="The example leads. Left out, NAME.tests.yaml beside NAME.yaml.")
@with_services
async def test(services: Services, file: Path | None, tests: Path | None) -> None:
    """Run example leads through FILE, or else the policy in use, and compare the outcomes with those expected."""
    tested = (await _draft(services, file)).policy
    beside = filter(None, (file, services.policies.path, await versions.last_file(services.database)))
    places = [tests] if tests else [checks.examples_beside(path) for path in beside]
    if not (path := next(filter(Path.is_file, places), None)):
        fail(f"There are no example leads. Write them in {places[0] if places else 'a file'}, or give --tests.")
    with open_text(path) as text:
        examples = parse_examples(text.read(), str(path))
    await services.models.refresh()
    tried = [await checks.try_example(example, tested, services.deciders) for example in examples]
    failed = [one for one in tried if one.mismatches]
    for example, verdict, mismatches in failed:
        problem = f'"{example.name}": {" and ".join(mismatches)}. By the row "{verdict.rule}", {verdict.why}.'
        out.print(harmless(f"{path}:{example.line}: {problem}"), soft_wrap=True)
    out.print(f"{len(tried) - len(failed)} of {len(tried)} example leads get the outcome that is expected.")
    if failed:
        sys.exit(1)


@policy.command()
@click.argument("file", type=FILE, required=False)
@time_option("--since", "From this date or time, or this long ago.", default="30d")
@option("--examples", default=20, type=click.IntRange(0, 100_000), help="How many changed decisions to list.")
@json_option
@with_services
async def replay(services: Services, file: Path | None, since: datetime, examples: int, as_json: bool) -> None:
    """List the past decisions that FILE, or else the policy in use, would change."""
    draft = await _draft(services, file)
    await note_reading(services)
    with err.status("Replaying") as status:
        found = await replay_over(services.database, draft, since, examples, lambda n: status.update(f"Replayed {n:,}"))
    if as_json:
        return print_json(found)
    if found.moves:
        print_table(("decisions", "were", "would be"), ((f"{m.decisions:,}", m.before, m.after) for m in found.moves))
    if found.examples:
        rows = ((one.decision_id, one.lead, one.change) for one in found.examples)
        cells = ((id_, lead, c.before, c.after or "unknown", c.why) for id_, lead, c in rows)
        print_table(("decision", "lead", "was", "would be", "because"), cells)
    return out.print(found.summary)


@policy.command()
@click.argument("file", type=FILE)
@_author
@_reason
@with_services
async def apply(services: Services, file: Path, author: str | None, reason: str | None) -> None:
    """Make FILE the policy of every replica."""
    draft = await _draft(services, file)
    await _say_warnings(services, draft.policy, file)
    await service.apply(services.database, draft, author or local_user(), reason)
    await _say_active(services, draft.policy.version)


@policy.command()
@click.argument("version", required=False)
@_author
@_reason
@with_services
async def rollback(services: Services, version: str | None, author: str | None, reason: str | None) -> None:
    """Go back to VERSION, or else to the version before the active one."""
    await _say_active(services, await service.roll_back(services.database, version, author or local_user(), reason))


@policy.command()
@json_option
@with_services
async def history(services: Services, as_json: bool) -> None:
    """List who activated which version, when and why. The first is the active one."""
    activations = await service.history(services.database)
    if as_json:
        return print_json(activations)
    rows = ((one.version, f"{one.activated_at:%Y-%m-%d %H:%M}", one.author, one.how, one.reason) for one in activations)
    return print_table(("version", "since (UTC)", "by", "how", "why"), rows)


@policy.command()
@click.argument("sides", nargs=-1, metavar="[OLD] [NEW]")
@with_services
async def diff(services: Services, sides: tuple[str, ...]) -> None:
    """Compare two versions or files. One is compared with the active version; none shows the last change."""
    if len(sides) > 2:
        raise click.UsageError("Give two versions or files at most.")
    active = services.policies.active.version
    names = (active, *sides)[-2:] if sides else (await service.previous_version(services.database), active)
    old, new = [await _texts(services, name) for name in names]
    for line in list(diffs.diff(old, new)) or ["There is no difference."]:
        out.print(harmless(line), style={"+": "green", "-": "red"}.get(line[:1]), soft_wrap=True)


@policy.command()
@click.argument("version", required=False)
@with_services
async def show(services: Services, version: str | None) -> None:
    """Print the text of VERSION, or else of the active policy."""
    click.echo((await versions.stored(services.database, version or services.policies.active.version)).text, nl=False)


def say_untrained(manifest: Manifest, checked: Policy) -> None:
    for slip in checks.untrained(checked, manifest):
        say(f"Warning: {slip.problem}")


async def _draft(services: Services, file: Path | None) -> Draft:
    if file:
        return PolicyFile(file).read(services.policies.deciders)
    if services.policies.refused:
        sys.exit(1)  # It has been said why.
    texts = await versions.stored(services.database, services.policies.active.version)
    return Draft(services.policies.active, texts.text, texts.lists)


async def _texts(services: Services, name: str) -> Stored:
    if Path(name).is_file():
        return Stored.of(await _draft(services, Path(name)))
    return await versions.stored(services.database, name)


async def _say_warnings(services: Services, checked: Policy, file: Path | None) -> None:
    bundle = await model_versions.load_active(services.database)
    for line, problem in checks.warnings(checked, bundle.manifest):
        say(f"Warning: {file or 'policy'}:{line}: {problem}" if line else f"Warning: {problem}")


async def _say_active(services: Services, version: str) -> None:
    out.print(f"Version {version} is active. Every replica follows within two seconds.")
    if file := await versions.file_behind(services.database):
        say(f"{file} holds another version, and saving it will replace this one, which `policy show` prints.")
