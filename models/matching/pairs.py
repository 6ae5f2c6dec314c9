"""Pairs of contacts that are known to be one person, or two."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from pipeline.lead import Contact
from pipeline.normalising import normalise


class LabelledPair(Struct, frozen=True):
    a: Contact
    b: Contact
    same: bool
    kind: str = "other"
    """Any label to group the report by: "colleagues", "nickname"."""
    shared_by: dict[str, int] = {}
    """How many stored people had each match key, where that is known."""


class _Row(Struct):
    a: dict[str, Any]
    b: dict[str, Any]
    same: bool
    kind: str = "other"
    shared_by: dict[str, Annotated[int, Meta(ge=0)]] = {}


def read_pair(fields: Mapping[str, Any]) -> LabelledPair:
    """Normalises a row like `{"a": {...}, "b": {...}, "same": true}`, or raises ValueError."""
    row = msgspec.convert(fields, _Row)
    return LabelledPair(normalise(row.a), normalise(row.b), row.same, row.kind, row.shared_by)


def read_pairs(rows: Iterable[Mapping[str, Any]]) -> list[LabelledPair]:
    """A ValueError names the first bad row."""
    pairs = []
    for number, fields in enumerate(rows, start=1):
        try:
            pairs.append(read_pair(fields))
        except ValueError as error:
            raise ValueError(f"pair {number}: {error}") from error
    return pairs


def starter_pairs() -> list[LabelledPair]:
    """The invented, model-labelled pairs behind the shipped weights."""
    lines = (files("models.matching") / "pairs.jsonl").read_bytes()
    return read_pairs(msgspec.json.Decoder().decode_lines(lines))
