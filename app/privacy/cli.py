"""`leadgate people erase`, `export` and `expire`."""

import click
import msgspec

from app.cli.options import json_option, note_reading, with_services
from app.cli.terminal import harmless, out, print_json, say
from app.errors import InvalidError, NotFoundError
from app.people.naming import one_named
from app.privacy import erasure, retention
from app.privacy.bodies import events_about
from app.privacy.disclosure import disclose
from app.privacy.subject import Subject, others_at_their_addresses, subject_of
from app.settings import local_user
from app.store.database import Database
from app.wiring import Services
from pipeline.lead import Contact
from pipeline.normalising import email_address

MOST_NAMED = 10

# No variable stands for it: one that was left set would turn a preview into an erasure.
_apply_option = click.option("--apply", is_flag=True, help="Do it, for good. Without this, it is a preview.")


@click.command()
@click.argument("person")
@_apply_option
@json_option
@with_services
async def erase(services: Services, person: str, apply: bool, as_json: bool) -> None:
    """Erase a person. Their decisions stay without personal data, and an opt-out stays in force."""
    subject = await _subject(services.database, person)
    if not apply:
        await note_reading(services, subject.person_id)
        for one in subject.contacts:
            say(", ".join(filter(None, (one.name, one.email, one.phone, one.company))))
        if subject.person_id:
            for other in await others_at_their_addresses(services.database, subject.person_id, MOST_NAMED):
                say(f"The person {other} has the same address or number, and would stay. See `leadgate people show`.")
        say("Nothing was erased. If all of this is the one person, add --apply. It cannot be undone.")
        return
    done = await erasure.erase(services.database, subject, local_user(), "request")
    if as_json:
        print_json(done)
        return
    out.print(f"Erased. The record of it is {done.id}.")
    out.print(f"  decisions erased     {done.decisions_erased:,}\n  decisions redacted   {done.decisions_redacted:,}")
    out.print(f"  event bodies erased  {done.event_bodies_erased:,}")
    for copy in done.copies:
        out.print(harmless(f"Still to erase at {copy.sink}" + (f": {copy.external_id}" if copy.external_id else "")))


@click.command()
@click.argument("person")
@with_services
async def export(services: Services, person: str) -> None:
    """Print all that is held on a person, as JSON."""
    subject = await _subject(services.database, person)
    await note_reading(services, subject.person_id)
    click.echo(msgspec.json.format(msgspec.json.encode(await disclose(services.database, subject))))


@click.command()
@_apply_option
@json_option
@with_services
async def expire(services: Services, apply: bool, as_json: bool) -> None:
    """Apply the retention period now. It erases everyone of whom nothing has been heard for --retention-days."""
    database, days = services.database, services.retention_days
    if days is None:
        raise InvalidError("No retention period is set. Give --retention-days.")
    found = await (retention.expire(database, days, local_user()) if apply else retention.overdue(database, days))
    if as_json:
        print_json(found)
    counts = f"people: {found.people:,}; event bodies: {found.event_bodies:,}"
    say(f"Erased {counts}." if apply else f"Would erase {counts}. Add --apply to do it.")


async def _subject(database: Database, person: str) -> Subject:
    """An address that belongs to no person may still stand in the body of an event."""
    try:
        return await subject_of(database, await one_named(database, person))
    except NotFoundError:
        if not (email := email_address(person)):
            raise
    stranger = Subject(None, [Contact(email=email)])
    if not await events_about(database, stranger):
        raise NotFoundError(f"Nothing is held on {person}.")
    return stranger
