"""From a grid of cells to rows: what CSV files and sheets have in common."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from app.files.rows import Row, UnreadableFileError
from pipeline.normalising import email_address, field_name

HEADER_WITHIN = 30
"""How many rows, not counting empty ones, are searched for the header."""


class Record(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def lead_fields(self) -> int:
        """How many fields of a lead this record would name if it were the header."""
        return len({field_name(cell) for cell in self.cells if cell} - {None})


def table_rows(path: Path, records: Iterable[Record]) -> Iterator[Row]:
    remaining = (record for record in records if record.filled)
    start = top(remaining)
    if not start:
        raise UnreadableFileError(path, "has only empty cells", "Check that the export finished")
    header = find_header(start)
    if any("@" in cell and email_address(cell) for cell in header.cells):
        remedy = "Add a first row that names the columns, such as name,email,message"
        raise UnreadableFileError(path, "an e-mail address stands where the header should be", remedy, header.number)
    names = _column_names(header.cells)
    for record in chain(start, remaining):
        # Exports that were joined together repeat their header.
        if record.number > header.number and record.cells != header.cells:
            yield _row(record, names)


def top(records: Iterable[Record]) -> list[Record]:
    """The records among which the header must be."""
    return list(islice((record for record in records if record.filled), HEADER_WITHIN))


def find_header(start: Sequence[Record]) -> Record:
    """The record that names the columns. Titles and notes may stand above it."""
    best = max(start, key=lambda record: record.lead_fields)
    if best.lead_fields >= 2:
        return best
    for place, record in enumerate(start):
        below = start[place + 1 :]
        if record.filled >= max(2, median_low([later.filled for later in below] or [0])):
            return record
        # One word proves little, as "email" may be a value. It must stand first, after a gap or above an address.
        set_apart = place == 0 or record.number > start[place - 1].number + 1
        if record.lead_fields and (set_apart or (below and "@" in "".join(below[0].cells))):
            return record
    return start[0]


def _column_names(cells: list[str]) -> list[str]:
    last = max(place for place, cell in enumerate(cells, start=1) if cell)
    seen: Counter[str] = Counter()
    names = []
    for place, cell in enumerate(cells[:last], start=1):
        name = cell or f"column {place}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _row(record: Record, names: list[str]) -> Row:
    if any(record.cells[len(names) :]):
        problem = (
            f"has {len(record.cells)} cells, but the header names {len(names)}. "
            "Name every column, and put quotes around a value that holds the separator."
        )
        return Row(record.number, {}, problem)
    return Row(record.number, {name: cell for name, cell in zip(names, record.cells, strict=False) if cell})
