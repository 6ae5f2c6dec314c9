"""Excel workbooks. Cells become text, so that a sheet reads the same as its CSV export."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import date, time
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

from app.files.markup import refuse_expansion
from app.files.rows import LARGEST_ROW, MEGABYTE, Row, UnreadableFileError, row_too_large
from app.files.tables import Record, find_header, table_rows, top

LARGEST_TEXT_TABLE = 256 * MEGABYTE
"""Sheets are streamed, but a workbook keeps each distinct text in one table, which has to be loaded."""
MOST_SHEETS = 250
"""Each is opened in the search for the leads."""

_MOST_PACKED = 200  # real sheets shrink 10 to 30 times
_MOST_SPREAD = 1000  # a repeated text is stored once, and the empty cells to the left of a value not at all
_ALWAYS_READ = 16 * MEGABYTE
_LAST_ROW = 1_048_576
_EXACT_DIGITS = 15  # Excel keeps no more of a number
_ZERO_PADDED = re.compile(r"0{2,20}")


def workbook_rows(path: Path) -> Iterator[Row]:
    # Given a path and not a file, openpyxl would go by the extension.
    with path.open("rb") as file:
        try:
            with closing(_load(path, file)) as workbook:
                yield from table_rows(path, _records(path, _sheet_of_leads(path, workbook)))
        except UnreadableFileError:
            raise
        except Exception as error:  # openpyxl has no error of its own for a damaged file, and raises a dozen kinds.
            cause = "is a damaged workbook, or another kind of ZIP archive"
            raise UnreadableFileError(path, cause, "Save it again as .xlsx or CSV") from error


def _load(path: Path, file: BinaryIO) -> Any:
    from openpyxl import load_workbook  # takes 0.3 s, which other formats need not pay

    with ZipFile(file) as archive:
        for part in archive.infolist():
            streamed = part.filename.startswith("xl/worksheets/")
            overpacked = part.file_size > max(8 * MEGABYTE, _MOST_PACKED * part.compress_size)
            if overpacked or (part.file_size > LARGEST_TEXT_TABLE and not streamed):
                cause = f"is too large when unpacked ({part.file_size // MEGABYTE} MB)"
                raise UnreadableFileError(path, cause, "Save the sheet as CSV")
            with archive.open(part) as xml:
                refuse_expansion(xml)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        if _count_sheets(file) > MOST_SHEETS:
            raise UnreadableFileError(path, f"has more than {MOST_SHEETS} sheets", "Save the one with the leads as CSV")
        return load_workbook(file, read_only=True, data_only=True, keep_links=False)


def _count_sheets(file: BinaryIO) -> int:
    """From the workbook's list of them. Loading it would open each."""
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(file, keep_links=False)
    with reader.archive:
        reader.read_manifest()
        reader.read_workbook()
    return len(reader.parser.sheets)


def _sheet_of_leads(path: Path, workbook: Any) -> Any:
    """The visible sheet whose header names lead fields, else the widest table. Cover sheets are passed over."""
    headers = {
        sheet: find_header(start)
        for sheet in workbook.worksheets
        if sheet.sheet_state == "visible" and (start := top(_records(path, sheet)))
    }
    if not headers:
        raise UnreadableFileError(path, "has only empty or hidden sheets", "Check that the export finished")
    enough = max(1, min(2, max(header.lead_fields for header in headers.values())))
    with_leads = [sheet for sheet, header in headers.items() if header.lead_fields >= enough]
    if len(with_leads) > 1:
        titles = ", ".join(f'"{sheet.title}"' for sheet in with_leads)
        raise UnreadableFileError(path, f"has leads on several sheets ({titles})", "Save each as a file of its own")
    return with_leads[0] if with_leads else max(headers, key=lambda sheet: headers[sheet].filled)


def _records(path: Path, sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the sheet short
    room = max(_ALWAYS_READ, _MOST_SPREAD * path.stat().st_size)
    for number, row in enumerate(islice(sheet.iter_rows(), _LAST_ROW), start=1):
        cells = [_text(cell) for cell in row]
        if (size := sum(map(len, cells))) > LARGEST_ROW:
            raise row_too_large(path, number)
        if (room := room - size - len(cells)) < 0:
            cause = f"the sheet is over {_MOST_SPREAD:,} times as large as its file"
            raise UnreadableFileError(path, cause, "Delete its unused columns, or save it as CSV", number)
        yield Record(number, cells)


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return "TRUE" if value else "FALSE"
        case int() | float() if abs(value) >= 10**_EXACT_DIGITS:
            return f"{value:E}"  # the last digits are lost, and this form gets the warning that says so
        case int() | float() if value == int(value):
            padding = len(cell.number_format) if _ZERO_PADDED.fullmatch(cell.number_format) else 0
            return str(int(value)).zfill(padding)
        case date() | time():
            return value.isoformat().removesuffix("T00:00:00")

    return str(value).replace("_x000D_", "").strip()  # how Excel stores the carriage return of a line break
