"""Finds a text file's encoding. The whole file is checked, since the first accent may be on its last line."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from app.files.rows import UnreadableFileError

_CHUNK = 256 * 1024
_MARKS = {  # UTF-32 first: its little-endian mark begins with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Almost any bytes decode as Windows-1252, so look for what Western text in it never holds.
_NOT_WINDOWS_1252 = re.compile(
    rb"""
      [\x81\x8d\x8f\x90\x9d]                        # unassigned
    | [\xc2\xc3\xc5][\x80-\xbf] | \xe2\x80          # UTF-8, mixed in
    | [\xc0-\xff]{5}                                # a word in Cyrillic, Greek or an Asian script
    | [a-z][\x82-\x84\x86-\x8c\x8e\x9f][a-z]        # an accented letter from a Mac or DOS code page
    """,
    re.VERBOSE,
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")
_REMEDY = 'Save it again as UTF-8 ("CSV UTF-8" in Excel)'


def open_text(path: Path) -> TextIO:
    """The file as text, with every kind of line ending read as `\\n`."""
    encoding = _encoding(path)
    with path.open(encoding=encoding) as text:
        start = text.read(4096)
    if len(_CONTROLS.findall(start)) > len(start) / 4:
        raise UnreadableFileError(path, "is not text", "Give a CSV, JSON, JSON Lines or .xlsx file")
    return path.open(encoding=encoding)


def _encoding(path: Path) -> str:
    declared = _declared(next(_chunks(path), b""))
    line = _first_bad_line(path, declared or "utf-8")
    if line is None:
        return declared or "utf-8"
    if declared:
        raise UnreadableFileError(path, "the text is damaged, or changes its encoding here", _REMEDY, line)
    if any(_NOT_WINDOWS_1252.search(chunk) for chunk in _chunks(path)):
        raise UnreadableFileError(path, "this line is not UTF-8, and the file is not all Windows-1252", _REMEDY, line)
    return "cp1252"


def _declared(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    # UTF-16 without a mark shows itself too: every other byte of Latin text is zero.
    even, odd = start[:512:2], start[1:512:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "utf-16-be"
    return None


def _first_bad_line(path: Path, encoding: str) -> int | None:
    line = 1
    try:
        for text in codecs.iterdecode(_chunks(path), encoding):
            line += text.count("\n")
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].decode(error.encoding, "replace").count("\n")
    return None


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk
