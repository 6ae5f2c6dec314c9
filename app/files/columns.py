"""A file's columns, and the names that a user gives them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from app.files.reading import read_rows
from app.files.rows import Row, UnreadableFileError
from app.files.tables import numbered

MOST_COLUMNS = 5000


def survey(path: Path, columns: dict[str, str], visit: Callable[[Row], None] | None = None) -> tuple[int, list[str]]:
    """The number of rows, and the headers that have values, as mapped.

    It reads the whole file, so that any fault of the file as a whole is raised before a row is acted on.
    `visit` is shown each row on the way.
    """
    total, headers = 0, dict[str, None]()
    for row in read_rows(path):
        total += 1
        if visit:
            visit(_renamed(row, columns))
        if len(headers) < MOST_COLUMNS:
            headers.update(dict.fromkeys(row.fields))
    found = {header.casefold() for header in headers}
    if absent := [header for header in columns if header not in found]:
        raise UnreadableFileError(path, f'has no values in a column "{absent[0]}"', f"It has: {', '.join(headers)}")
    return total, [columns.get(header.casefold(), header) for header in headers]


def mapped(rows: Iterable[Row], columns: dict[str, str]) -> Iterator[Row]:
    """`columns` gives the new names by the headers in small letters. A mapped column wins over one of that name."""
    return (_renamed(row, columns) for row in rows)


def _renamed(row: Row, columns: dict[str, str]) -> Row:
    """Columns that come to share a name are numbered, not dropped, since any of them may hold an opt-out."""
    if not columns:
        return row
    headers = sorted(row.fields, key=lambda header: header.casefold() not in columns)
    names = numbered(columns.get(header.casefold(), header) for header in headers)
    return replace(row, fields={name: row.fields[header] for name, header in zip(names, headers, strict=True)})
