"""`leadgate import`."""

from itertools import islice
from pathlib import Path
from typing import get_args

import click
import msgspec

from app.cli.options import FILE, dry_run_option, json_option, map_option, option, pairs, with_services
from app.cli.terminal import fail, out, print_json, progress_bar, say
from app.files import read_rows
from app.files.columns import mapped, survey
from app.imports.rows import Kind, RowReader, kind_of
from app.imports.service import BATCH, Importer, Tally
from app.policy.live import local_user
from app.wiring import Services
from pipeline.normalising import field_name

_NEEDED = {
    "contacts": ("email", "phone", "external_id"),
    "opt-outs": ("email", "phone", "external_id"),
    "accounts": ("website", "company", "name"),
}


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
        total, headers = survey(file, columns)
        kind = kind or kind_of(headers)
        if headers and not any(field_name(header) in _NEEDED[kind] for header in headers):
            needed = _NEEDED[kind][0]
            fail(f"{file}: no column holds the {needed}. Name it with --map, as in --map '{headers[0]}={needed}'.")
        bar.update(task, description=f"Importing {kind}", total=total)

        policy, faulty = services.policies.active, 0
        rows = map(RowReader(kind, policy, owners).read, mapped(read_rows(file), columns))
        async with services.router.rehearsing(dry_run) as router:
            importer = Importer(router.database, policy, kind, source, f"import by {local_user()}")
            while batch := list(islice(rows, BATCH)):
                await importer.store(batch)
                for row in batch:
                    faulty += bool(row.errors)
                    if remarks := (*(row.lead.warnings if row.lead else ()), *row.errors):
                        say(f"{file}: row {row.number}: {' '.join(remarks)}")
                bar.advance(task, len(batch))

    if as_json:
        print_json({"kind": kind, "dry_run": dry_run, **msgspec.structs.asdict(importer.tally)})
    else:
        out.print(_in_words(importer.tally, kind))
    if dry_run:
        say("This was a dry run: nothing was stored.")
    if faulty:
        fail(f"{faulty:,} rows need mending. Then import the file again: the other rows will not count twice.")


def _in_words(tally: Tally, kind: Kind) -> str:
    counts = {
        "new people": tally.new_people,
        "people known already": tally.known_people,
        "accounts": tally.accounts,
        "imported before, and left as they are": tally.imported_before,
        "not imported": tally.failed,
        "opt-outs recorded": tally.opt_outs_recorded,
        "opted out and blocked, by this file or from before": tally.blocked,
    }
    return "\n".join([f"{tally.rows:,} rows of {kind}", *(f"{n:>9,}  {what}" for what, n in counts.items() if n)])
