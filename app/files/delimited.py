"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import TextIO

from app.files.rows import LARGEST_ROW, Row, UnreadableFileError, row_too_large
from app.files.tables import Record, find_header, table_rows, top

_SEPARATORS = ",;\t|"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports stop Excel from dropping the zero of 02134
_CLOSING_FENCE = ["```"]  # of a table copied from a chat; the opening one passes as a title
_SAMPLE = 64 * 1024

# The csv module has one limit for the whole process. `_Lines` enforces ours.
csv.field_size_limit(max(csv.field_size_limit(), 2 * LARGEST_ROW))


def delimited_rows(path: Path, text: TextIO) -> Iterator[Row]:
    sample = text.read(_SAMPLE)
    text.seek(0)
    hint = _SEPARATOR_HINT.match(sample)
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda separator: _fit(sample, separator))
    records = islice(_records(path, text, separator), 1 if hint else 0, None)
    return table_rows(path, (record for record in records if record.cells != _CLOSING_FENCE))


def _fit(sample: str, separator: str) -> tuple[int, int, int]:
    """How much of a table a separator makes. `csv.Sniffer` is misled by titles and by commas in messages."""
    reader = csv.reader(StringIO(sample), delimiter=separator, skipinitialspace=True)
    start = top(Record(reader.line_num, _tidy(cells)) for cells in reader)
    if not start:
        return 0, 1, 0  # the sample holds nothing but this separator
    header = find_header(start)
    width = len(header.cells)
    as_wide = sum(len(record.cells) == width for record in start) if width > 1 else 0
    return header.lead_fields, as_wide, width


def _records(path: Path, text: TextIO, separator: str) -> Iterator[Record]:
    lines = _Lines(path, text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        lines.start_record()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            # Text after a closing quote, as in `"Big" Ben`, harms no other row. A quote left open swallows them.
            if lines.in_record > 1 or lines.exhausted:
                raise lines.unclosed_quote() from None
            cells = next(csv.reader([lines.latest], delimiter=separator, skipinitialspace=True))
        yield Record(lines.first, _tidy(cells))


def _tidy(cells: list[str]) -> list[str]:
    # A joined file has a byte-order mark wherever one of its parts began.
    stripped = (cell.strip().lstrip("\ufeff") for cell in cells)
    return [kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell for cell in stripped]


class _Lines:
    """Feeds the CSV parser, and knows where its current record began and how large it has grown."""

    def __init__(self, path: Path, text: TextIO) -> None:
        self.path = path
        self.text = text
        self.first = 1
        self.in_record = 0
        self.size = 0
        self.latest = ""
        self.exhausted = False

    def start_record(self) -> None:
        self.first += self.in_record
        self.in_record = self.size = 0

    def __iter__(self) -> Iterator[str]:
        while line := self.text.readline(LARGEST_ROW + 1):
            self.latest = line
            self.in_record += 1
            self.size += len(line)
            if self.size > LARGEST_ROW:
                raise self.unclosed_quote() if self.in_record > 1 else row_too_large(self.path, self.first)
            yield line.removesuffix("\x1a")  # DOS programs end a file with Ctrl-Z
        self.exhausted = True

    def unclosed_quote(self) -> UnreadableFileError:
        cause = "a quote that opens in this row is not properly closed"
        if self.size > LARGEST_ROW:
            cause += " within the limit of 1 MB"
        return UnreadableFileError(self.path, cause, 'Close it, and write a quote inside a value as ""', self.first)
