"""`leadgate policy`."""

from pathlib import Path

import click

from app.cli.options import FILE, with_services
from app.cli.terminal import out, say
from app.model import versions
from app.policy.files import PolicyFile
from app.wiring import Services
from models.local.bundle import Manifest
from pipeline.policy import Policy


@click.group()
def policy() -> None:
    """Check a policy."""


@policy.command()
@click.argument("file", type=FILE, required=False)
@with_services
async def check(services: Services, file: Path | None) -> None:
    """Check FILE, or else the policy file in use, against the active model."""
    if services.policies.refused and not file:
        raise SystemExit(1)  # It has been said why.
    checked = PolicyFile(file).read(services.policies.deciders).policy if file else services.policies.active
    bundle = await versions.load(services.database, await versions.active_version(services.database))
    say_untrained(bundle.manifest, checked)
    rows = f"{len(checked.rules)} rules, {len(checked.thresholds)} thresholds"
    out.print(f"The policy is valid: version {checked.version}, with {rows} and {len(checked.teams)} teams.")


def say_untrained(manifest: Manifest, checked: Policy) -> None:
    for name in manifest.untrained(checked.questions):
        rows = ", ".join(row.id for row in checked.thresholds if row.tests(name) and row.then.verb != "brief")
        effect = f" Until then, a lead that depends on {rows} is escalated or goes to review." if rows else ""
        say(f'Warning: the model is not trained on the question "{name}". Run `leadgate model train`.{effect}')
