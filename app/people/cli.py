"""`leadgate people`."""

from datetime import datetime
from typing import Literal, get_args
from uuid import UUID

import click

from app.cli.options import json_option, note_reading, option, time_option, with_services
from app.cli.terminal import harmless, out, print_json, print_table, say
from app.people import service
from app.people.history import History, history
from app.people.naming import all_named, one_named
from app.privacy.cli import erase, expire, export
from app.routing.cli import print_decisions
from app.settings import local_user
from app.wiring import Services
from pipeline.consent import Channel


@click.group(commands=[erase, export, expire])
def people() -> None:
    """Look up, merge, reassign and erase people, and record consent. PERSON is an e-mail address or an id."""


@people.command()
@click.argument("person")
@json_option
@with_services
async def show(services: Services, person: str, as_json: bool) -> None:
    """Show a person's whole history."""
    for person_id in await all_named(services.database, person):
        await note_reading(services, person_id)
        _print(await history(services.database, person_id), as_json)


@people.command()
@click.argument("person")
@click.argument("into")
@json_option
@with_services
async def merge(services: Services, person: str, into: str, as_json: bool) -> None:
    """Merge PERSON into INTO, who keeps their id and owner. It can be undone."""
    ids = await one_named(services.database, person), await one_named(services.database, into)
    _print(await service.merge(services.router, *ids, local_user()), as_json)


@people.command("undo-merge")
@click.argument("merge_id", type=click.UUID)
@json_option
@with_services
async def undo_merge(services: Services, merge_id: UUID, as_json: bool) -> None:
    """Undo a merge. `people show` lists a person's merges with their ids."""
    for person in await service.undo_merge(services.router, merge_id, local_user()):
        _print(person, as_json)


@people.command()
@click.argument("person")
@click.argument("owner")
@option("--with-account", is_flag=True, help="Also give OWNER the account, and so later colleagues.")
@option("--note", help="Why. It is logged in the reason.")
@json_option
@with_services
async def reassign(
    services: Services, person: str, owner: str, with_account: bool, note: str | None, as_json: bool
) -> None:
    """Give a person and their leads to OWNER."""
    change = service.Reassignment(owner, with_account, note)
    person_id = await one_named(services.database, person)
    _print(await service.reassign(services.router, person_id, change, local_user()), as_json)


@people.command()
@click.argument("person")
@click.argument("kind", type=click.Choice(["opt-in", "opt-out"]))
@option("--source", required=True, help="Where it was given, such as 'phone call'.")
@option("--channel", type=click.Choice(get_args(Channel)), default="all")
@option("--address", help="One of the person's addresses. Left out, all of them.")
@time_option("--at", "When it was given, such as 2027-01-31T09:30Z. Left out, now.")
@option("--wording", help="What the person said or agreed to.")
@json_option
@with_services
async def consent(
    services: Services,
    person: str,
    kind: str,
    source: str,
    channel: Channel,
    address: str | None,
    at: datetime | None,
    wording: str | None,
    as_json: bool,
) -> None:
    """Record an opt-in or an opt-out."""
    entry: Literal["opt_in", "opt_out"] = "opt_in" if kind == "opt-in" else "opt_out"
    change = service.ConsentChange(entry, source, channel, address, at, wording)
    person_id = await one_named(services.database, person)
    _print(await service.record_consent(services.router, person_id, change, local_user()), as_json)


@people.command()
@click.argument("owner")
@option("--apply", is_flag=True, help="Do it. Without this, it is a preview.")
@json_option
@with_services
async def reroute(services: Services, owner: str, apply: bool, as_json: bool) -> None:
    """Route afresh the leads of an OWNER who is listed under `departed:`."""
    async with services.router.rehearsing(not apply) as router:
        decisions = [decision async for decision in service.reroute(router, owner, local_user())]
    if as_json:
        for decision in decisions:
            print_json(decision)
    elif decisions:
        print_decisions(list(enumerate(decisions, 1)), "")
    say(f"{len(decisions):,} leads " + ("were re-routed." if apply else "would be re-routed. Add --apply to do it."))


def _print(person: History, as_json: bool) -> None:
    if as_json:
        return print_json(person)
    if person.erased_at:
        say(f"This person was erased on {person.erased_at:%Y-%m-%d}.")
    contact = person.contact
    out.print(harmless(_joined(contact.name, contact.title, contact.company) or "No name"), style="bold")
    out.print(f"  id         {person.id}\n  addresses  {harmless(', '.join(person.addresses))}")
    out.print(f"  owner      {person.owner or 'none'}")
    out.print("  consent    " + ", ".join(f"{channel}: {state}" for channel, state in person.consent.items()))
    rows = ((f"{at:%Y-%m-%d %H:%M}", kind, what) for at, kind, what in sorted(_timeline(person), key=lambda e: e[0]))
    return print_table(("UTC", "", ""), rows)


def _timeline(person: History) -> list[tuple[datetime, str, str]]:
    return [
        *(
            (r.occurred_at, "record", _joined(r.contact.name, r.contact.email, f"from {r.source}"))
            for r in person.records
        ),
        *((m.merged_at, "merge", f"{m.id}, by {m.merged_by}, at {m.probability:.2f}") for m in person.merges),
        *((m.undone_at, "undone", f"{m.id}, by {m.undone_by}") for m in person.merges if m.undone_at),
        *((o.recorded_at, "owner", f"{o.owner}, by {o.recorded_by}") for o in person.ownership),
        *((c.occurred_at, c.kind, _joined(c.address, c.channel, c.source, c.wording)) for c in person.consent_ledger),
        *((d.decided_at, d.action, d.reason) for d in person.decisions),
    ]


def _joined(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))
