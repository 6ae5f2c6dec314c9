"""Reads JSON or a form from the bytes of a request."""

import json
from collections.abc import Callable, Mapping
from encodings import aliases, normalize_encoding
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from multipart import MultipartParser, parse_options_header

from app.errors import InvalidError, RefusedError, TooLargeError, UnsupportedError
from pipeline.normalising import DEEPEST_NESTING, field_name, storable_fields

LARGEST_BODY = 1024 * 1024
MOST_FIELDS = 1000
MOST_VALUES = 100_000
"""In a body over LARGEST_BODY. A larger `max_bytes` is room for long texts, not for more values."""
MEDIA_TYPES = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
# Python decodes more than charsets, and takes minutes over a megabyte of "punycode".
_CHARSETS = {*aliases.aliases, *aliases.aliases.values(), "utf_8_sig"}


def decoded(headers: Mapping[str, str], body: bytes) -> object:
    if headers.get("content-encoding", "identity").lower() != "identity":
        raise UnsupportedError("The body is compressed. Send it without a Content-Encoding.")
    if not body.strip():
        raise RefusedError("The body is empty. Send the lead as a JSON object or as a form.")
    kind, parameters = parse_options_header(headers.get("content-type", ""))
    if kind == "multipart/form-data":
        return _from_form(_parts(body, parameters.get("boundary", "")))
    # curl calls whatever it posts a form, unless it is told otherwise.
    if kind.endswith("json") or body.lstrip().startswith((b"{", b"[")):
        limit_values(body, _json_values)
        return _from_json(body, parameters.get("charset"))
    if kind == "application/x-www-form-urlencoded":
        limit_values(body, lambda form: form.count(b"&") + 1)
        return _from_form(_form_pairs(body))
    raise UnsupportedError("Send the lead as application/json or as a form.")


def limit_values(body: bytes, count: Callable[[bytes], int]) -> None:
    """Before parsing, which for millions of values takes gigabytes and holds up every other request."""
    if len(body) > LARGEST_BODY and count(body) > MOST_VALUES:
        raise TooLargeError(f"The body holds more than {MOST_VALUES:,} values. Send fewer events or fields at a time.")


def _json_values(body: bytes) -> int:
    """A comma or a bracket outside the strings comes before each. Past the limit, strings count as well."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside = b"".join(unescaped.split(b'"', 4 * MOST_VALUES)[::2])
    return sum(map(outside.count, (b",", b"[", b"{")))


def _from_json(body: bytes, charset: str | None) -> object:
    try:
        try:
            return msgspec.json.decode(body)
        except (msgspec.DecodeError, UnicodeError):
            # Slower, but it takes a byte-order mark, UTF-16 and half an emoji, and says better where a fault is.
            text = _text(body, charset).removeprefix("\ufeff") if charset else body
            return json.loads(text, parse_int=_number_or_digits)
    except RecursionError:
        raise InvalidError(f"The JSON is nested more than {DEEPEST_NESTING} levels deep.") from None
    except (UnicodeError, LookupError):
        raise RefusedError("The body is not valid UTF-8. Convert it, or name its charset in Content-Type.") from None
    except ValueError as error:
        raise RefusedError(f"The body is not valid JSON: {error}.") from None


def _text(content: bytes, charset: str) -> str:
    if normalize_encoding(charset.lower()) not in _CHARSETS:
        raise LookupError(charset)
    return content.decode(charset)


def _number_or_digits(digits: str) -> int | str:
    try:
        return int(digits)
    except ValueError:  # Python refuses to convert thousands of digits.
        return digits


def _form_pairs(body: bytes) -> list[tuple[str, str]]:
    if b"=" not in body:
        raise RefusedError("The body is neither a JSON object nor a form of NAME=VALUE pairs.")
    try:
        return parse_qsl(body.decode(), errors="strict")
    except UnicodeError:  # A page that declares no charset posts in Windows-1252.
        return parse_qsl(body.decode("cp1252", "replace"), encoding="cp1252")


def _parts(body: bytes, boundary: str) -> list[tuple[str, str]]:
    """Of an uploaded file, only its name is kept."""
    parser = MultipartParser(
        BytesIO(body), boundary, part_limit=MOST_FIELDS, spool_limit=len(body), memory_limit=len(body)
    )
    try:
        return [(part.name or "", part.filename or _text(part.raw, part.charset)) for part in parser]
    except (ValueError, LookupError):
        raise RefusedError(f"The body is not valid multipart/form-data of at most {MOST_FIELDS:,} parts.") from None


def _from_form(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated field of one's own is a list. Of a lead's field the last counts, as a tick after a hidden `0` must."""
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: given if len(given) > 1 and not field_name(name) else given[-1] for name, given in values.items()}


def lead_fields(fields: object) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise InvalidError('The body must be one JSON object, such as {"email": "mira@alder.example"}.')
    if len(fields) > MOST_FIELDS:
        raise InvalidError(f"The lead has {len(fields):,} fields. The limit is {MOST_FIELDS:,}.")
    return storable_fields(fields)
