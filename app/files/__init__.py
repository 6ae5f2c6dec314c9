"""Reads files of leads as people save them."""

from app.files.reading import count_rows, read_rows
from app.files.rows import Row, UnreadableFileError

__all__ = ["Row", "UnreadableFileError", "count_rows", "read_rows"]
