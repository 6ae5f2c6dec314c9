"""The options that commands share, and what they open."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import Any
from uuid import UUID

import click
from redis.asyncio.connection import parse_url

from app.audit.access import note_access
from app.cli.terminal import say
from app.settings import DEFAULT_DATA_DIR, Settings, local_user
from app.store.embedded import embedded_postgres
from app.wiring import Services, command_services
from pipeline.normalising import moment

Command = Callable[..., None]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_HOURS = {"h": 1, "d": 24, "w": 24 * 7}
_AGO = re.compile(r"(\d{1,4})([hdw])")


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that is also the variable LEADGATE_<NAME>."""
    variable = "LEADGATE_" + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_envvar=True, show_default=True, **settings)


def pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """Reads a repeated option of the form LEFT=RIGHT. The left side is compared in small letters."""
    split = [pair.rpartition("=") for pair in given]
    if not all(left.strip() and right.strip() for left, _, right in split):
        raise click.BadParameter("it needs two sides with = between them.")
    return {left.strip().casefold(): right.strip() for left, _, right in split}


map_option = option(
    "--map", "columns", multiple=True, callback=pairs, metavar="HEADER=FIELD", help="Read a column as another field."
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
limit_option = option("--limit", default=50, type=click.IntRange(min=1), help="How many to list.")
dry_run_option = option("--dry-run", is_flag=True, help="Show what would happen, and store nothing.")


def _redis_url(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    try:
        if url:
            parse_url(url)
    except ValueError:
        raise click.BadParameter("it must look like redis://HOST:PORT.") from None
    return url


def time_option(flag: str, help_text: str, default: str | None = None) -> Callable[[Command], Command]:
    def read(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
        if ago := _AGO.fullmatch(text or ""):
            return datetime.now(UTC) - timedelta(hours=int(ago[1]) * _HOURS[ago[2]])
        if text and not moment(text):
            raise click.BadParameter("it must be a date or a time such as 2027-01-31T09:30Z, or 12h, 30d or 4w ago.")
        return moment(text) if text else None

    return option(flag, callback=read, default=default, metavar="TIME", help=help_text)


since_option = time_option("--since", "From this date or time.")
until_option = time_option("--until", "Before this date or time.")


def store_options(command: Command) -> Command:
    folder = click.Path(file_okay=False, path_type=Path)
    for add in (
        option("--policy", type=click.Path(dir_okay=False, path_type=Path), help="The policy file."),
        option("--config", type=FILE, help="The connections: sources, sinks, remote deciders and an LLM."),
        option("--redis-url", callback=_redis_url, help="A Redis through which replicas share limits and caches."),
        option("--retention-days", type=click.IntRange(1, 36_500), help="Erase people who are silent for so long."),
        option("--data-dir", type=folder, default=DEFAULT_DATA_DIR, help="Where the embedded database is kept."),
        option("--database-url", help="A PostgreSQL to use in place of the embedded one."),
    ):
        command = add(command)
    return command


@contextmanager
def settings_from(options: dict[str, Any]) -> Iterator[Settings]:
    """Takes its own options out of `options`. The embedded database, if that is the one, runs until the end."""
    given = {name: options.pop(name) for name in Settings._fields if name in options}
    if given["database_url"]:
        yield Settings(**given)
    else:
        with embedded_postgres(given["data_dir"], say) as url:
            yield Settings(**given)._replace(database_url=url)


def with_services(command: Callable[..., Awaitable[None]]) -> Command:
    """Makes a command of a coroutine that takes the services, then its own options."""

    @store_options
    @wraps(command)
    def run(**options: Any) -> None:
        async def main(settings: Settings) -> None:
            async with command_services(settings, say) as services:
                await command(services, **options)

        with settings_from(options) as settings:
            asyncio.run(main(settings))

    return run


async def note_reading(services: Services, subject_id: UUID | None = None) -> None:
    """Records that this machine's user runs the current command, without its arguments."""
    await note_access(services.database, local_user(), click.get_current_context().command_path, subject_id)
