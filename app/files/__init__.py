"""Reads files of leads as people save them."""

from app.files.reading import read_rows
from app.files.rows import Row, UnreadableFileError

__all__ = ["Row", "UnreadableFileError", "read_rows"]
