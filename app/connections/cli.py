"""`leadgate connections`."""

import sys
from typing import BinaryIO

import click

from app.cli.options import json_option, with_services
from app.cli.terminal import fail, harmless, out, print_json, print_table, say
from app.connections import checks
from app.sources.trial import Trial, try_sample
from app.wiring import Services


@click.group()
def connections() -> None:
    """Check the sources and sinks of the --config file, and try a mapping."""


@connections.command()
@json_option
@with_services
async def check(services: Services, as_json: bool) -> None:
    """Check credentials, and that each owner exists in each CRM. It writes nothing."""
    findings = await checks.check(services.connections, services.policies.active)
    if not findings:
        fail("There is no source or sink. Name a file that has some with --config.")
    if as_json:
        print_json(findings)
    else:
        rows = ((one.kind, one.name, one.type, one.state, "\n".join(one.problems)) for one in findings)
        print_table(("kind", "name", "type", "state", "problems"), rows)
    if any(finding.state == "untried" for finding in findings):
        say("untried: the settings are well formed, but it takes a real event or message to tell more.")
    if any(finding.state == "failed" for finding in findings):
        sys.exit(1)


@connections.command("try")
@click.argument("source")
@click.argument("sample", type=click.File("rb"), default="-")
@json_option
@with_services
async def try_(services: Services, source: str, sample: BinaryIO, as_json: bool) -> None:
    """Show the leads that SOURCE would read from a sample body, in a file or pasted. It stores nothing."""
    inlet = services.connections.source(source)
    if sample.isatty():
        say("Paste the body, then press Ctrl-D on a line of its own.")
    trials = await try_sample(inlet, sample.read())
    for trial in trials:
        (print_json if as_json else _print)(trial)
    if any(trial.state == "unreadable" for trial in trials):
        sys.exit(1)


def _print(trial: Trial) -> None:
    if trial.lead is None:
        out.print(harmless(f"{trial.state}: {trial.reason}"))
        return
    own = {name: value for name, value in trial.lead.items() if name not in ("extra", "warnings")}
    extra = {f"extra.{name}": value for name, value in trial.lead.get("extra", {}).items()}
    print_table(("field", "value"), (own | extra).items())
    for warning in trial.lead.get("warnings", ()):
        say(warning)
