"""`leadgate import`."""

import shlex
from itertools import islice
from pathlib import Path
from typing import get_args

import click
import msgspec

from app.cli.options import FILE, dry_run_option, json_option, map_option, option, pairs, with_services
from app.cli.terminal import fail, out, print_json, progress_bar, say
from app.imports.columns import Kind
from app.imports.export import Export
from app.imports.owners import Owners
from app.imports.service import BATCH, Importer
from app.settings import local_user
from app.wiring import Services


@click.command("import")
@click.argument("file", type=FILE)
@option("--kind", type=click.Choice(get_args(Kind)), help="What the rows are. Contacts and accounts are told apart.")
@map_option
@option("--owner", "owners", multiple=True, callback=pairs, metavar="NAME=ADDRESS", help="An owner's address.")
@option("--source", default="import", help="Where the rows come from. An external id holds within one source.")
@dry_run_option
@json_option
@with_services
async def import_(
    services: Services,
    file: Path,
    kind: Kind | None,
    columns: dict[str, str],
    owners: dict[str, str],
    source: str,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Load existing contacts, account owners or opt-outs from CSV or XLSX. It assigns nobody, and is safe to repeat."""
    with progress_bar() as bar:
        task = bar.add_task("Checking", total=None)
        export = Export(file, kind, columns, owners, services.policies.active)
        _report_owners(export.owners)
        for header in export.unread_opt_outs:
            remedy = f"--map {shlex.quote(f'{header}=do_not_contact')}"
            say(f'The column "{header}" is not read. If it marks opt-outs, add {remedy}.')
        bar.update(task, description=f"Importing {export.kind}", total=export.total)
        async with services.router.rehearsing(dry_run) as router:
            author = f"import by {local_user()}"
            importer = Importer(router.database, router.policies.active, export.kind, source, author)
            rows = iter(export)
            while batch := list(islice(rows, BATCH)):
                await importer.store(batch)
                for row in batch:
                    if row.remarks:
                        say(f"{file}: row {row.number}{'' if row.lead else ' is left out'}: {' '.join(row.remarks)}")
                bar.advance(task, len(batch))

    if as_json:
        print_json({"kind": export.kind, "dry_run": dry_run, **msgspec.structs.asdict(importer.tally)})
    else:
        out.print(importer.tally.in_words(export.kind))
    if dry_run:
        say("This was a dry run: nothing was stored.")
    if importer.tally.failed or export.owners.unknown:
        fail("Mend what is reported above, and import the file again. Rows that are unchanged will be skipped.")


def _report_owners(owners: Owners) -> None:
    for (name, *_), address in owners.guessed.items():
        say(f'The owner "{name}" is taken to be {address}.')
    for (name, *_), rows in owners.unknown.most_common():
        remedy = f"Add --owner {shlex.quote(f'{name}=ADDRESS')}"
        say(f'The owner "{name}" is unknown, and is left out of {rows:,} of the rows. {remedy}.')
