"""`leadgate deliveries`."""

from typing import get_args
from uuid import UUID

import click

from app.cli.options import json_option, limit_option, note_reading, with_services
from app.cli.terminal import print_json, print_table, say
from app.sinks import service
from app.sinks.outcomes import DeliveryState
from app.wiring import Services


@click.group()
def deliveries() -> None:
    """See what was sent to which sink, and send dead deliveries again."""


@deliveries.command("list")
@click.option("--state", type=click.Choice(get_args(DeliveryState)))
@click.option("--sink")
@limit_option
@json_option
@with_services
async def list_deliveries(services: Services, state: str | None, sink: str | None, limit: int, as_json: bool) -> None:
    """List deliveries, newest first."""
    await note_reading(services)
    page = await service.listed(services.database, None, limit, state=state, sink=sink)
    if as_json:
        print_json(page)
        return
    rows = ((one.id, f"{one.queued_at:%F %T}", one.sink, one.state, one.attempts, one.reason) for one in page.items)
    print_table(("id", "queued (UTC)", "sink", "state", "attempts", "reason"), rows)


@deliveries.command()
@click.argument("delivery_id", type=click.UUID)
@with_services
async def show(services: Services, delivery_id: UUID) -> None:
    """Show each attempt at a delivery."""
    await note_reading(services, delivery_id)
    delivery = await service.delivery(services.database, delivery_id)
    attempts = await service.attempts_of(services.database, delivery_id)
    rows = ((f"{one.attempted_at:%F %T}", one.outcome, one.milliseconds, one.reason) for one in attempts)
    title = f"Decision {delivery.decision_id} to {delivery.sink}: {delivery.state}"
    print_table(("at (UTC)", "outcome", "ms", "reason"), rows, title)


@deliveries.command()
@click.argument("delivery_id", type=click.UUID, required=False)
@click.option("--sink", help="Every dead delivery to this sink.")
@with_services
async def retry(services: Services, delivery_id: UUID | None, sink: str | None) -> None:
    """Send a dead or mismatched delivery again."""
    if (delivery_id is None) == (sink is None):
        raise click.UsageError("Give either a delivery's id or --sink.")
    if delivery_id:
        await service.retry(services.database, delivery_id)
    count = 1 if delivery_id else await service.retry_all(services.database, sink=sink)
    say(f"Queued again: {count:,}. A running `leadgate serve` or `leadgate worker` sends them.")
