"""Sorts what was sent into a lead's own fields and the rest, and checks their types."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from msgspec import Struct

from pipeline.lead import UnreadableLeadError
from pipeline.normalising.field_names import ranked_field
from pipeline.normalising.text import one_line, storable

DEEPEST_NESTING = 20

_CONSENT_FIELDS = {"consent", "do_not_contact"}
_MAY_BE_NUMBERS = {"phone", "employees", "external_id", "occurred_at", "country"} | _CONSENT_FIELDS


class SortedFields(Struct):
    own: dict[str, str] = {}
    """The text of each lead field that is not empty, by its exact name."""
    consents: list[tuple[str, str]] = []
    """Field and text of every word on consent: no spelling may hide another's opt-out."""
    extra: dict[str, Any] = {}


def sort_fields(fields: Mapping[str, Any]) -> SortedFields:
    sent = SortedFields()
    candidates = []
    for header, value in fields.items():
        if found := ranked_field(header):
            candidates.append((*found, header, value))
        else:
            sent.extra[storable(header)] = _storable_value(header, value)
    for field, _, header, value in sorted(candidates, key=lambda candidate: candidate[1]):
        if value is None:
            continue
        if field in sent.own:
            sent.extra[storable(header)] = _storable_value(header, value)
        elif text := _text(field, header, value):
            if field in _CONSENT_FIELDS:
                sent.consents.append((field, text))
            else:
                sent.own[field] = text
    return sent


def storable_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields as they were sent, less the characters that no database can hold."""
    return {storable(header): _storable_value(header, value) for header, value in fields.items()}


def _text(field: str, header: str, value: object) -> str:
    match value:
        case str() if field == "message":
            return storable(value).replace("\r\n", "\n").strip()
        case str():
            return one_line(value)
        case bool():
            if field in _CONSENT_FIELDS:
                return str(value)
        case int() | float() if field in _MAY_BE_NUMBERS:
            return str(value).removesuffix(".0")
        case date() if field == "occurred_at":
            return value.isoformat()
    wanted = "true, false or text" if field in _CONSENT_FIELDS else "text"
    if field in _MAY_BE_NUMBERS - _CONSENT_FIELDS:
        wanted = "text or a number"
    raise UnreadableLeadError(f'"{storable(header)}" must be {wanted}, but it is {_kind(value)}.')


def _kind(value: object) -> str:
    match value:
        case bool():
            return "a boolean"
        case int() | float():
            return "a number"
        case list() | tuple():
            return "a list"
    return "an object"


def _storable_value(header: str, value: Any, depth: int = 1) -> Any:
    if isinstance(value, str):
        return storable(value)
    if not isinstance(value, dict | list):
        return value
    if depth > DEEPEST_NESTING:
        raise UnreadableLeadError(f'"{storable(header[:80])}" is nested more than {DEEPEST_NESTING} levels deep.')
    if isinstance(value, list):
        return [_storable_value(header, item, depth + 1) for item in value]
    return {storable(key): _storable_value(header, item, depth + 1) for key, item in value.items()}
