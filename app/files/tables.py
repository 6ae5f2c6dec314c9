"""From a grid of cells to rows: what CSV files and sheets have in common."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from app.files.rows import Row, UnreadableFileError
from pipeline.normalising import email_address, field_name

HEADER_WITHIN = 30
"""How many rows, not counting empty ones, are searched for the header."""

# What Salesforce puts among and below the rows of a report.
_TOTALS = re.compile(r"(?:Grand |Sub)?totals? (?:\([\d,. ]+ records?\)|(?:Count|Sum|Avg)\b[\d,. ]*$)", re.IGNORECASE)
_SMALL_PRINT = re.compile(r"Copyright .*salesforce\.com|Confidential Information - Do Not Distribute", re.IGNORECASE)
_LONGEST_FOOTER = 8


class Record(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def text(self) -> str:
        return " ".join(filter(None, self.cells))

    @property
    def lead_fields(self) -> int:
        """How many fields of a lead this record would name if it were the header."""
        return len({field_name(cell) for cell in self.cells if cell} - {None})


def table_rows(path: Path, records: Iterable[Record]) -> Iterator[Row]:
    remaining = _content(records)
    start = top(remaining)
    if not start:
        raise UnreadableFileError(path, "has only empty cells", "Check that the export finished")
    header = find_header(start)
    if header is start[0] and header.filled == 1 and email_address(header.text):
        header = Record(0, [cell and "email" for cell in header.cells])  # a bare list of addresses
    elif any("@" in cell and email_address(cell) for cell in header.cells):
        remedy = "Add a first row that names the columns, such as name,email,message"
        raise UnreadableFileError(path, "an e-mail address stands where the header should be", remedy, header.number)
    names = _column_names(header.cells)
    for record in chain(start, remaining):
        # Exports that were joined together repeat their header.
        if record.number > header.number and record.cells != header.cells:
            yield _row(record, names)


def _content(records: Iterable[Record]) -> Iterator[Record]:
    """Without empty rows, and without a report's totals and footer."""
    for is_filled, paragraph in groupby(records, key=lambda record: record.filled > 0):
        start = list(islice(paragraph, _LONGEST_FOOTER + 1)) if is_filled else []
        if start and not _is_footer(start):
            yield from (record for record in chain(start, paragraph) if not _TOTALS.match(record.text))


def _is_footer(paragraph: list[Record]) -> bool:
    are_notes = all(record.filled == 1 and not email_address(record.text) for record in paragraph)
    return are_notes and len(paragraph) <= _LONGEST_FOOTER and any(_SMALL_PRINT.match(r.text) for r in paragraph)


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
    return list(numbered(cell or f"column {place}" for place, cell in enumerate(cells[:last], start=1)))


def numbered(names: Iterable[str]) -> Iterator[str]:
    """A second `Phone` becomes `Phone (2)`."""
    seen: Counter[str] = Counter()
    for name in names:
        label = name
        while seen[label]:  # The file may have a `Phone (2)` of its own.
            seen[name] += 1
            label = f"{name} ({seen[name]})"
        seen[label] = 1
        yield label


def _row(record: Record, names: list[str]) -> Row:
    if any(record.cells[len(names) :]):
        problem = (
            f"has {len(record.cells)} cells, but the header names {len(names)}. "
            "Name every column, and put quotes around a value that holds the separator."
        )
        return Row(record.number, {}, problem)
    return Row(record.number, {name: cell for name, cell in zip(names, record.cells, strict=False) if cell})
