"""`leadgate keys`."""

from typing import get_args

import click

from app.cli.options import option, with_services
from app.cli.terminal import print_table, say
from app.keys.service import Role
from app.wiring import Services


@click.group()
def keys() -> None:
    """Make, list, limit and revoke API keys."""


@keys.command()
@click.argument("name")
@option("--role", type=click.Choice(get_args(Role)), required=True)
@with_services
async def create(services: Services, name: str, role: Role) -> None:
    """Make a key. The log shows NAME as the author of all that is done with it."""
    click.echo(await services.keys.create(name, role))
    say("This is the only time that the key is shown.")


@keys.command("list")
@with_services
async def list_keys(services: Services) -> None:
    """List the keys."""
    rows = [
        (key.name, key.role, key.created_at.date(), key.revoked_at and key.revoked_at.date(), key.rate_limit)
        for key in await services.keys.listed()
    ]
    print_table(("name", "role", "made", "revoked", "requests a minute"), rows)


@keys.command()
@click.argument("name")
@click.argument("per_minute", type=click.IntRange(1, 10**9), required=False)
@with_services
async def limit(services: Services, name: str, per_minute: int | None) -> None:
    """Give a key a rate limit of its own. Without PER_MINUTE, it follows --rate-limit again."""
    await services.keys.limit(name, per_minute)
    say(f"{name} may make {per_minute:,} requests a minute." if per_minute else f"{name} follows --rate-limit.")


@keys.command()
@click.argument("name")
@with_services
async def revoke(services: Services, name: str) -> None:
    """Revoke a key. Every replica refuses it within a second."""
    await services.keys.revoke(name)
    say(f"{name} is revoked.")
