"""The log as a file, a batch at a time."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Iterable
from typing import Any, Literal

import msgspec

from app.audit import log
from app.store.database import Database

Format = Literal["csv", "jsonl"]
MEDIA_TYPES: dict[Format, str] = {"csv": "text/csv", "jsonl": "application/x-ndjson"}

_OF_DECISION = (
    *("id", "decided_at", "lead_id", "person_id", "supersedes", "source", "action", "stage", "rule", "team", "owner"),
    *("contact", "reviewer", "policy_version", "model_version", "erased", "reason", "probabilities"),
)
_OF_LEAD = ("name", "email", "phone", "company", "title", "country", "message")
# A spreadsheet skips leading blanks, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff\u200b]*[=+\-@＝＋－＠]")


def exported(database: Database, filters: log.Filters, kind: Format) -> AsyncIterator[bytes]:
    """Bad filters are refused at once, since an answer that has begun can no longer say so."""
    return (_as_csv if kind == "csv" else _as_json_lines)(log.batches(database, filters))


async def _as_json_lines(batches: AsyncIterator[list[log.Logged]]) -> AsyncIterator[bytes]:
    async for batch in batches:
        yield msgspec.json.Encoder().encode_lines([decision for decision, _ in batch])


async def _as_csv(batches: AsyncIterator[list[log.Logged]]) -> AsyncIterator[bytes]:
    yield BOM_UTF8 + _lines([(*_OF_DECISION, *_OF_LEAD)])  # Without the mark, Excel garbles every accent.
    async for batch in batches:
        yield _lines(map(_cells, batch))


def _cells(logged: log.Logged) -> list[str]:
    lead = logged.details and logged.details.facts.lead
    values = [*(getattr(logged.decision, name) for name in _OF_DECISION), *(getattr(lead, n, None) for n in _OF_LEAD)]
    return [_cell(value) for value in msgspec.to_builtins(values)]


def _cell(value: Any) -> str:
    """Anyone can send a lead, and an auditor opens it in a spreadsheet. An apostrophe keeps a formula as text."""
    if not isinstance(value, str):
        return "" if value is None else msgspec.json.encode(value).decode()
    return f"'{value}" if _FORMULA.match(value) else value


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    lines = io.StringIO()
    csv.writer(lines, quoting=csv.QUOTE_ALL).writerows(rows)
    return lines.getvalue().encode()
