"""What every format is read into."""

from pathlib import Path
from typing import Any

from msgspec import Struct

MEGABYTE = 1024 * 1024
LARGEST_ROW = MEGABYTE


class Row(Struct, frozen=True):
    number: int
    """The line it starts on, its row in a sheet, or its place in a JSON array. Counted from 1."""
    fields: dict[str, Any]
    """By header as written, without the empty ones. The cells of a table are always text."""
    problem: str | None = None
    """Why this one row cannot be used. It then has no fields."""


class UnreadableFileError(ValueError):
    """The file as a whole cannot be trusted. The message says where, why and how to mend it."""

    def __init__(self, path: Path, cause: str, remedy: str, line: int | None = None) -> None:
        place = f"{path}:{line}" if line else path
        super().__init__(f"{place}: {cause}. {remedy}.")


def row_too_large(path: Path, line: int) -> UnreadableFileError:
    return UnreadableFileError(path, "this row is larger than the limit of 1 MB", "Shorten or remove it", line)
