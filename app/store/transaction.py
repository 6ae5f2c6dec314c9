"""A transaction that gathers its new rows and writes them in one statement."""

import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import CursorResult, Executable, Row, Table, TextClause, text
from sqlalchemy.ext.asyncio import AsyncConnection

from app.store import tables

Result = CursorResult[*tuple[Any, ...]]

_ALL_PEOPLE = 0
_LOCK = text(f"""
    SELECT CASE key WHEN {_ALL_PEOPLE} THEN pg_advisory_xact_lock_shared(key) ELSE pg_advisory_xact_lock(key) END
    FROM unnest(CAST(:keys AS bigint[])) AS key
""")
_LOCK_ALL_PEOPLE = text(f"SELECT pg_advisory_xact_lock({_ALL_PEOPLE})")

_REPLACED = {tables.leads, tables.rotations}
"""Tables of current state, where a new row takes the place of the old."""


class Transaction:
    """Locks are taken in one order, which rules out deadlock: match keys, then the person, then teams."""

    def __init__(self, connection: AsyncConnection, hash_key: bytes, rehearsed: dict[str, Any] | None = None) -> None:
        self.connection, self.hash_key = connection, hash_key
        self.rehearsed = rehearsed
        """In a rehearsal, the rotations as they would stand. It locks nothing, so that live leads never wait."""
        self._rows: defaultdict[Table, list[dict[str, Any]]] = defaultdict(list)

    async def run(self, statement: Executable, **parameters: Any) -> Result:
        """Rows that were added are seen only after a `flush`."""
        return await self.connection.execute(statement, parameters)

    async def stream(self, statement: Executable) -> AsyncIterator[Row[Any]]:
        """For more rows than fit in memory."""
        async with self.connection.stream(statement) as result:
            async for rows in result.partitions(500):
                for row in rows:
                    yield row

    async def lock(self, *names: str) -> None:
        """Look up in a later statement, since this one's snapshot is older than its locks."""
        if self.rehearsed is None:
            await self.run(_LOCK, keys=[_ALL_PEOPLE, *sorted(map(_lock_key, names))])

    async def lock_all_people(self) -> None:
        """For changes to who is who that no match key covers. Every lead waits for it, so be brief."""
        if self.rehearsed is None:
            await self.run(_LOCK_ALL_PEOPLE)

    def add(self, table: Table, /, **row: Any) -> None:
        """A column that is left out is NULL."""
        self._rows[table].append(row)

    async def flush(self) -> None:
        if rows := self._rows:
            self._rows = defaultdict(list)
            statement = _insert_into(tuple(sorted(rows, key=str)))
            await self.run(statement, **{table.name: msgspec.json.encode(new).decode() for table, new in rows.items()})


@cache
def _insert_into(targets: tuple[Table, ...]) -> TextClause:
    """One round trip for any number of rows and tables: each table's rows are one JSON parameter."""
    inserts = []
    for table in targets:
        source = f"json_populate_recordset(NULL::{table}, CAST(CAST(:{table} AS text) AS json))"
        insert = f"INSERT INTO {table} SELECT * FROM {source}"
        if table in _REPLACED:
            updates = ", ".join(f"{column.name} = excluded.{column.name}" for column in table.c)
            insert += f" ON CONFLICT ON CONSTRAINT {table}_pkey DO UPDATE SET {updates}"
        elif table is tables.match_keys:
            insert += " ON CONFLICT DO NOTHING"
        inserts.append(f"new_{table} AS ({insert})")
    return text(f"WITH {', '.join(inserts)} SELECT")


def _lock_key(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
