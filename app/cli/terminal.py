"""Results go to standard output, and all else to standard error. Neither reads a lead's text as markup."""

import re
import sys
from collections.abc import Iterable
from typing import NoReturn

import click
import msgspec
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPED_WIDTH = 200

out = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def harmless(value: object) -> str:
    """Without the control characters by which a lead could repaint the terminal."""
    return _CONTROLS.sub(" ", "" if value is None else str(value))


def say(message: str) -> None:
    err.print(harmless(message))


def fail(message: str) -> NoReturn:
    say(message)
    sys.exit(1)


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def print_table(headers: Iterable[str], rows: Iterable[Iterable[object]], title: str | None = None) -> None:
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else harmless(cell) for cell in row))
    out.print(table)


def progress_bar() -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=err, redirect_stdout=False)
