"""Tells a file's format from its content, since extensions are often wrong."""

import re
from collections.abc import Iterator
from pathlib import Path

from app.files.delimited import delimited_rows
from app.files.encoding import open_text
from app.files.json_files import json_rows
from app.files.rows import Row, UnreadableFileError
from app.files.workbooks import workbook_rows

_ZIP = b"PK\x03\x04"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": ("an old .xls workbook, or one with a password", "Save it as .xlsx or CSV, with no password"),
    b"\x1f\x8b": ("compressed with gzip", "Unpack it first"),
    b"%PDF": ("a PDF", "Export the leads as CSV or .xlsx"),
}
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[]{[])')  # a title may be "[Confidential] Leads"
_BRACKET_AT_LINE_START = re.compile(r"^[ \t]*(?:\{|\[(?![A-Za-z]))", re.MULTILINE)
_MARKUP_START = re.compile(r"\s*<(?:\?xml|!doctype|html|head|meta|table)", re.IGNORECASE)
_SAMPLE = 64 * 1024


def read_rows(path: Path) -> Iterator[Row]:
    """The rows of a CSV, TSV, JSON, JSON Lines or XLSX file.

    Raises:
        UnreadableFileError: Possibly after some rows. Call `survey` first to learn of it before acting on any.
    """
    try:
        yield from _rows(path)
    except OSError as error:
        cause = f"cannot be read ({error.strerror or error})"
        raise UnreadableFileError(path, cause, "Check the path and its permissions") from error


def _rows(path: Path) -> Iterator[Row]:
    if path.exists() and not path.is_file():
        raise UnreadableFileError(path, "is a folder or a pipe", "Give the path of a saved file")
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == _ZIP:
        yield from workbook_rows(path)
        return
    for start, (kind, remedy) in _OTHER_FORMATS.items():
        if signature.startswith(start):
            raise UnreadableFileError(path, f"is {kind}", remedy)
    with open_text(path) as text:
        sample = text.read(_SAMPLE)
        text.seek(0)
        if not sample.strip() and len(sample) < _SAMPLE:
            raise UnreadableFileError(path, "is empty", "Check that the export finished")
        if _MARKUP_START.match(sample):
            raise UnreadableFileError(path, "is HTML or XML", "Open it in a spreadsheet and save it as .xlsx or CSV")
        yield from json_rows(path, text) if _is_json(path, sample) else delimited_rows(path, text)


def _is_json(path: Path, sample: str) -> bool:
    if path.suffix.lower() in _JSON_SUFFIXES:
        return bool(_BRACKET_AT_LINE_START.search(sample))
    return bool(_JSON_START.match(sample))
