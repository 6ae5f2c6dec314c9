"""A file's columns, and the names that a user gives them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from app.files.reading import read_rows
from app.files.rows import Row, UnreadableFileError

MOST_COLUMNS = 5000


def survey(path: Path, columns: dict[str, str]) -> tuple[int, list[str]]:
    """The number of rows, and the headers that have values, as mapped.

    It reads the whole file, so that any fault of the file as a whole is raised before a row is acted on.
    """
    total, headers = 0, dict[str, None]()
    for row in read_rows(path):
        total += 1
        if len(headers) < MOST_COLUMNS:
            headers.update(dict.fromkeys(row.fields))
    found = {header.casefold() for header in headers}
    if absent := [header for header in columns if header not in found]:
        raise UnreadableFileError(path, f'has no values in a column "{absent[0]}"', f"It has: {', '.join(headers)}")
    return total, [columns.get(header.casefold(), header) for header in headers]


def mapped(rows: Iterable[Row], columns: dict[str, str]) -> Iterator[Row]:
    """`columns` gives the new names by the headers in small letters. A mapped column wins over one of that name."""
    for row in rows:
        renamed = {columns[h.casefold()]: value for h, value in row.fields.items() if h.casefold() in columns}
        rest = {header: value for header, value in row.fields.items() if header.casefold() not in columns}
        yield replace(row, fields=rest | renamed) if renamed else row
