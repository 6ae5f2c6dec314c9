"""JSON documents and JSON Lines."""

import json
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, TextIO

from app.files.rows import LARGEST_ROW, MEGABYTE, Row, UnreadableFileError, row_too_large
from pipeline.normalising import DEEPEST_NESTING, field_name, storable_fields
from pipeline.normalising.text import storable

LARGEST_DOCUMENT = 64 * MEGABYTE
"""A document is parsed in one piece, unlike JSON Lines."""

_WRAPPER_KEYS = {"leads", "contacts", "people", "records", "results", "rows", "items", "data", "value"}

# pandas writes a missing value as NaN.
_decoder = json.JSONDecoder(parse_constant=lambda _: None)


def json_rows(path: Path, text: TextIO) -> Iterator[Row]:
    one_a_line = _has_one_object_a_line(path, text)
    text.seek(0)
    return _line_rows(path, text) if one_a_line else _document_rows(path, text)


def _has_one_object_a_line(path: Path, text: TextIO) -> bool:
    lines = [line for _, line in islice(_lines(text), 20)]
    if len(lines) < 2 or lines[0].startswith("[") or lines[0].endswith(("{", "[")):
        return False
    # No document has a whole object on its first line and more below, or two in a row without a comma.
    whole = [line.startswith("{") and line.endswith("}") for line in lines]
    return whole[0] or any(map(all, pairwise(whole))) or path.suffix.lower() in (".jsonl", ".ndjson")


def _lines(text: TextIO) -> Iterator[tuple[int, str]]:
    """Lines that are not blank. One that passes the limit is cut just after it, and is the last."""
    for number, line in enumerate(iter(lambda: text.readline(LARGEST_ROW + 1), ""), start=1):
        if len(line) > LARGEST_ROW:
            yield number, line
            return
        if content := line.strip().lstrip("\ufeff"):
            yield number, content


def _line_rows(path: Path, text: TextIO) -> Iterator[Row]:
    for number, line in _lines(text):
        if len(line) > LARGEST_ROW:
            raise row_too_large(path, number)
        try:
            value = _decoder.decode(line)
        except RecursionError:
            raise _too_deep(path, "this row", number) from None
        except ValueError as error:
            yield Row(number, {}, f"{_fault(error)}. Each line must be one JSON object.")
            continue
        if _depth(value) > DEEPEST_NESTING:
            raise _too_deep(path, "this row", number)
        yield _row(number, value)


def _document_rows(path: Path, text: TextIO) -> Iterator[Row]:
    content = text.read(LARGEST_DOCUMENT + 1)
    if len(content) > LARGEST_DOCUMENT:
        raise UnreadableFileError(path, "is larger than the limit of 64 MB for JSON", "Use JSON Lines or CSV")
    try:
        document = _decoder.decode(content)
    except RecursionError:
        raise _too_deep(path, "the JSON") from None
    except ValueError as error:
        remedy = "Give one array of objects, or one object a line"
        raise UnreadableFileError(path, _fault(error), remedy, getattr(error, "lineno", None)) from None
    for number, value in enumerate(_items(path, document), start=1):
        if _depth(value) > DEEPEST_NESTING:
            raise _too_deep(path, f"item {number}")
        if len(json.dumps(value, ensure_ascii=False)) > LARGEST_ROW:
            raise UnreadableFileError(path, f"item {number} is larger than the limit of 1 MB", "Shorten or remove it")
        yield _row(number, value)


def _items(path: Path, document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or {"email", "phone"} & set(map(field_name, document)):
        return [document]  # a lead may carry arrays of its own
    arrays = [key for key, value in document.items() if _holds_rows(key, value, alone=len(document) == 1)]
    if len(arrays) > 1:
        cause = storable(f'holds several arrays ("{arrays[0][:40]}", "{arrays[1][:40]}")')
        raise UnreadableFileError(path, cause, "Keep only the one with the leads")
    return list(document[arrays[0]]) if arrays else [document]


def _holds_rows(key: str, value: Any, *, alone: bool) -> bool:
    if not isinstance(value, list) or field_name(key):
        return False
    if alone or key.lower() in _WRAPPER_KEYS:
        return True
    return bool(value) and isinstance(value[0], dict) and len(set(map(field_name, value[0])) - {None}) >= 2


def _row(number: int, value: Any) -> Row:
    if not isinstance(value, dict):
        return Row(number, {}, 'is not a JSON object. Write a lead as {"email": "...", "message": "..."}.')
    return Row(number, {name: field for name, field in storable_fields(value).items() if field not in (None, "")})


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def _fault(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"is not valid JSON at column {error.colno} ({error.msg.removesuffix(' at').lower()})"
    return "holds a number with too many digits"


def _too_deep(path: Path, subject: str, line: int | None = None) -> UnreadableFileError:
    return UnreadableFileError(path, f"{subject} is nested more than {DEEPEST_NESTING} levels deep", "Flatten it", line)
