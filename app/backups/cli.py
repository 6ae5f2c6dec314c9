"""`leadgate backup` and `leadgate restore`."""

import asyncio
from pathlib import Path
from typing import Any

import click
from rich import filesize

from app.backups import restore as restoring
from app.backups.archive import Manifest, checked_archive, new_archive
from app.backups.backup import back_up
from app.cli.options import FILE, settings_from, store_options
from app.cli.terminal import err, out, say
from app.errors import NotFoundError
from app.policy.files import default_policy, policy_in
from app.settings import CHECKOUT, local_user
from app.store.embedded import has_cluster


# No variable stands for --overwrite or --replace: one that was left set would destroy data.
@click.command()
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))
@click.option("--overwrite", is_flag=True, help="Take the place of a file of that name.")
@store_options
def backup(file: Path, overwrite: bool, **options: Any) -> None:
    """Write the database and the policy's files to FILE. Leadgate can go on running."""
    if str(file) == "-":
        raise click.BadParameter("a backup goes to a file, not to standard output.", param_hint="FILE")
    if not (options["database_url"] or has_cluster(options["data_dir"])):
        raise NotFoundError(f"There is no database in {options['data_dir']}. Check --data-dir, or give --database-url.")
    with new_archive(file, overwrite=overwrite) as archive, settings_from(options) as settings, err.status("Copying"):
        asyncio.run(back_up(settings, archive, local_user(), _warn))
    out.print(
        f"Wrote {file} ({filesize.decimal(file.stat().st_size)}): {_described(archive.manifest)}.", soft_wrap=True
    )


@click.command()
@click.argument("file", type=FILE)
@click.option("--replace", is_flag=True, help="Take the place of the data that the database holds.")
@store_options
def restore(file: Path, replace: bool, **options: Any) -> None:
    """Restore a backup, all of it or nothing. Stop Leadgate first."""
    if not (options["policy"] or options["database_url"]):  # What `serve` would watch.
        options["policy"] = (default_policy if CHECKOUT else policy_in)(options["data_dir"])
    with checked_archive(file) as archive, settings_from(options) as settings, err.status("Restoring"):
        done = asyncio.run(restoring.restore(settings, archive, local_user(), replace=replace))

    out.print(f"Restored {_described(archive.manifest)}.", soft_wrap=True)
    if done.policy_file:
        out.print(f"The policy file is {done.policy_file}", soft_wrap=True)
    if carried := done.carried:
        counts = f"addresses opted out: {carried.opt_outs:,}; people erased: {carried.people_erased:,}"
        out.print(f"Kept from after the backup: {counts}; keys revoked: {carried.keys_revoked:,}.", soft_wrap=True)
    else:
        say("Opt-outs, erasures and revoked keys from after the backup are not known here. Do them again.")
    if done.pending_deliveries:
        say(f"Deliveries that go out at the next start, though they may have since: {done.pending_deliveries:,}.")
    for warning in done.warnings:
        _warn(warning)


def _warn(message: str) -> None:
    say(f"Warning: {message}")


def _described(manifest: Manifest) -> str:
    return f"{manifest.tables['decisions'].rows:,} decisions, as of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC"
