"""`leadgate events`."""

from typing import get_args
from uuid import UUID

import click

from app.cli.options import json_option, limit_option, note_reading, with_services
from app.cli.terminal import print_json, print_table, say
from app.sources import service
from app.sources.outcomes import EventState
from app.wiring import Services


@click.group()
def events() -> None:
    """See what has arrived, and run unreadable events again."""


@events.command("list")
@click.option("--state", type=click.Choice(get_args(EventState)))
@click.option("--source")
@limit_option
@json_option
@with_services
async def list_events(services: Services, state: str | None, source: str | None, limit: int, as_json: bool) -> None:
    """List events, newest first."""
    await note_reading(services)
    page = await service.listed(services.database, None, limit, state=state, source=source)
    if as_json:
        print_json(page)
        return
    rows = ((one.id, f"{one.received_at:%F %T}", one.source, one.state, one.reason) for one in page.items)
    print_table(("id", "received (UTC)", "source", "state", "reason"), rows)


@events.command()
@click.argument("event_id", type=click.UUID)
@click.option("--body", "only_body", is_flag=True, help="Only the body, to pipe into `leadgate connections try`.")
@with_services
async def show(services: Services, event_id: UUID, only_body: bool) -> None:
    """Print an event with its body, as JSON."""
    await note_reading(services, event_id)
    event = await service.whole(services.database, event_id)
    print_json(event.body if only_body else event)


@events.command()
@click.argument("event_id", type=click.UUID, required=False)
@click.option("--source", help="Every unreadable event of this source.")
@with_services
async def retry(services: Services, event_id: UUID | None, source: str | None) -> None:
    """Run an unreadable event again, once the service has been restarted with a mended mapping."""
    if (event_id is None) == (source is None):
        raise click.UsageError("Give either an event's id or --source.")
    if event_id:
        await service.retry(services.database, event_id)
    count = 1 if event_id else await service.retry_all(services.database, source=source)
    say(f"Queued again: {count:,}. A running `leadgate serve` or `leadgate worker` decides them.")
