"""From what a sender calls its fields to what Leadgate calls them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from app.files.tables import numbered
from app.http.bodies import MOST_FIELDS
from app.sources.paths import at
from pipeline.lead import UnreadableLeadError
from pipeline.normalising import field_name
from pipeline.normalising.text import LONGEST_LINE

CONTACT_FIELDS = {"email", "phone"}
_STAFF = re.compile(r"owner|assignee|assigned.?to|(created|updated).?by|agent|host|organi[sz]er|seller", re.IGNORECASE)


class Answer(NamedTuple):
    names: tuple[object, ...]
    """All that the sender calls it, any of which `fields:` may use. It is kept under the first that says most."""
    value: Any
    kind: str | None = None
    """The lead's field that its type suggests, should no answer be named for that field."""


def named(values: Mapping[str, Any]) -> Iterator[Answer]:
    return (Answer((name,), value) for name, value in values.items())


def question(name: object, *other_names: object, value: Any) -> Answer:
    """An advertising form has no box for a message. The advertiser's own questions are all that the lead says."""
    return Answer((name, *other_names), value, "message" if str(name).endswith("?") else None)


def lead_part(body: Any) -> dict[str, Any]:
    """The fields of free-form JSON. Those of a lead that is wrapped, as in {"data": {...}}, are brought to the top."""
    if not isinstance(body, dict):
        return {}
    if has_contact(body):
        return body
    outsiders = {wrapper: lead_part(wrapped) for wrapper, wrapped in body.items() if not _STAFF.fullmatch(wrapper)}
    people = {wrapper: inner for wrapper, inner in outsiders.items() if has_contact(inner)}
    # Of several, one may be a seller. To guess would be to route the wrong person.
    likely = [wrapper for wrapper in people if len(people) == 1 or wrapper.lower() in ("lead", "contact")]
    if len(likely) != 1:
        return body
    # Out here, a name is the form's or the event's.
    return {name: value for name, value in body.items() if name not in (*likely, "name", "title")} | people[likely[0]]


def has_contact(fields: Mapping[str, Any]) -> bool:
    return any(field_name(name) in CONTACT_FIELDS for name in fields)


def mapped(answers: Iterable[Answer], body: Any, mapping: Mapping[str, str]) -> dict[str, Any]:
    """`mapping` gives a field the name of an answer, or else a path into the body, such as `data.emails.0`."""
    given = _with_names(answers)
    chosen = {}
    for field, wanted in mapping.items():
        found = [one.value for one in given if wanted.casefold() in map(str.casefold, map(str, one.names))]
        found.sort(key=lambda value: value in (None, "", []))  # A form may ask in each of its branches.
        value = found[0] if found else at(body, *wanted.split("."))
        if found or value is not None:
            chosen[field] = value
    taken = {wanted.casefold() for wanted in mapping.values()}
    rest = [one for one in given if taken.isdisjoint(str(name).casefold() for name in one.names)]
    fields = _by_name(rest) | chosen
    return {
        name: _as_text(value) if field_name(name) else value
        for name, value in (fields | _by_kind(rest, fields)).items()
    }


def _with_names(answers: Iterable[Answer]) -> list[Answer]:
    """Both their number and their names are limited, since many answers can point to one long title."""
    given = list(islice(answers, MOST_FIELDS + 1))
    if len(given) > MOST_FIELDS:
        raise UnreadableLeadError(f"The lead has more fields than the limit of {MOST_FIELDS:,}.")
    return [
        one._replace(names=names)
        for one in given
        if (names := tuple(str(name)[:LONGEST_LINE] for name in one.names if name and isinstance(name, str | int)))
    ]


def _by_name(answers: list[Answer]) -> dict[str, Any]:
    """Of two questions with one label, the second is kept as "Label (2)", as a file's second column is."""
    labels = (next(filter(field_name, map(str, one.names)), str(one.names[0])) for one in answers)
    return {name: answer.value for name, answer in zip(numbered(labels), answers, strict=True)}


def _by_kind(answers: list[Answer], fields: dict[str, Any]) -> dict[str, Any]:
    present = {field_name(name) for name, value in fields.items() if value not in (None, "")}
    texts: dict[str, list[str]] = {}
    for names, value, kind in answers:
        is_named_for_a_field = any(field_name(str(name)) for name in names)
        if kind and kind not in present and value and isinstance(value, str) and not is_named_for_a_field:
            texts.setdefault(kind, []).append(value)
    return {kind: "\n\n".join(values) if kind == "message" else values[0] for kind, values in texts.items()}


def _as_text(value: Any) -> Any:
    """Form builders send a choice as a list, and a company called 3 as a number."""
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        value = value[0] if len(value) == 1 else ", ".join(str(item) for item in value if item is not None)
    return str(value).removesuffix(".0") if type(value) in (int, float) else value
