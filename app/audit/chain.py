"""The hash chain over the log.

A new row only leaves its digest in `unsealed`, so writers never wait for each other. One sealer links them up later.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    DateTime,
    Row,
    Table,
    Text,
    bindparam,
    case,
    cast,
    delete,
    func,
    select,
    tuple_,
)

from app.monitoring.metrics import count_decisions
from app.store import tables
from app.store.database import Database
from app.store.tables import seals, unsealed
from app.store.transaction import Transaction

SEALED = (tables.decisions, tables.erasures, tables.accesses, tables.policy_versions, tables.policy_activations)
BATCH = 500
SEALER_LOCK = 2

_READABLE_TIMES = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_WAITING = select(*unsealed.primary_key).order_by(*unsealed.primary_key).limit(bindparam("most"))
# A watermark would miss the rows of a slow transaction, which can commit after later ones.
_TAKE = delete(unsealed).where(tuple_(*unsealed.primary_key).in_(_WAITING)).returning(unsealed)
_HEAD = select(seals.c.position, seals.c.hash).order_by(seals.c.position.desc()).limit(1)


class Link(NamedTuple):
    """A place in the chain. Its hash vouches for every row up to there."""

    position: int
    hash: str

    def then(self, sealed_at: datetime, table_name: str, row_id: str, digest: str) -> "Link":
        return Link(self.position + 1, _sha256([self.hash, sealed_at, table_name, row_id, digest]))


START = Link(0, "")


def append(transaction: Transaction, table: Table, /, **row: Any) -> None:
    """Adds a row to the log. Its digest is taken now, so an edit shows even if it comes before the seal."""
    transaction.add(table, **row)
    transaction.add(unsealed, table_name=str(table.name), row_id=str(row["id"]), digest=_digest(row))


async def seal(database: Database) -> None:
    """Links up the rows that wait. Any number of processes may call it at once."""
    more = bool((await database.run(_WAITING, most=1)).first())
    while more:
        async with database.transaction() as transaction:
            sealed = await _seal_batch(transaction)
        await count_decisions(database, [UUID(row.row_id) for row in sealed if row.table_name == "decisions"])
        more = len(sealed) == BATCH


async def head(transaction: Transaction) -> Link:
    return Link(*(await transaction.run(_HEAD)).first() or START)


def key_of(table: Table) -> Column[Any]:
    [key] = table.primary_key
    return key


def columns_of(table: Table) -> list[ColumnElement[Any]]:
    """What `stored_digest` needs. No edit may make a row unreadable, or it could not be named."""
    return [_readable(one).label(one.name) for one in table.c]


def stored_digest(table: Table, row: Row[Any]) -> str:
    values = zip(table.c, row, strict=False)
    return _digest({one.name: _parsed(value) if isinstance(one.type, JSON) else value for one, value in values})


def _readable(column: Column[Any]) -> ColumnElement[Any]:
    if isinstance(column.type, DateTime):  # PostgreSQL has years that Python has not.
        return case((column.between(*_READABLE_TIMES), column))
    return cast(column, Text) if isinstance(column.type, JSON) else column


def _parsed(text: str | None) -> Any:
    """JSON that Leadgate cannot have written stays text, and so has another digest."""
    try:
        return text and json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Python would keep the last of two equal keys, while the views show both."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


async def _seal_batch(transaction: Transaction) -> Sequence[Row[Any]]:
    await transaction.run(select(func.pg_advisory_xact_lock(SEALER_LOCK)))
    waiting = sorted(await transaction.run(_TAKE, most=BATCH))
    late = await _late_digests(transaction, [row for row in waiting if row.digest is None])
    link, now = await head(transaction), datetime.now(UTC)
    for table_name, row_id, digest in waiting:
        row = {"table_name": table_name, "row_id": row_id, "digest": digest or late.get((table_name, row_id), "")}
        link = link.then(now, **row)
        transaction.add(seals, **link._asdict(), sealed_at=now, **row)
    return waiting


async def _late_digests(transaction: Transaction, waiting: Sequence[Row[Any]]) -> dict[tuple[str, str], str]:
    """Of the rows that the database has queued by itself: policies, and all that is older than the chain."""
    digests = {}
    for table in SEALED:
        key = key_of(table)
        if ids := [key.type.python_type(row.row_id) for row in waiting if row.table_name == table.name]:
            for row in await transaction.run(select(*columns_of(table)).where(key.in_(ids))):
                digests[table.name, str(getattr(row, key.name))] = stored_digest(table, row)
    return digests


def _digest(row: Mapping[str, Any]) -> str:
    """NULLs are left out, so a column that a later version adds changes no old digest."""
    return _sha256({column: value for column, value in row.items() if value is not None})


def _sha256(value: object) -> str:
    """By the standard library alone, so that an auditor can do the same. This form must never change."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
