"""A transaction that gathers its new rows and writes them in one statement."""

import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import asyncpg
import msgspec
from sqlalchemy import CursorResult, Executable, Row, Table, TextClause, text
from sqlalchemy.dialects.postgresql.asyncpg import PGDialect_asyncpg
from sqlalchemy.ext.asyncio import AsyncConnection

from app.store import tables
from app.store.pool import driver_of

Result = CursorResult[*tuple[Any, ...]]

_ALL_PEOPLE = 0
_TAKE_LOCK = f"CASE key WHEN {_ALL_PEOPLE} THEN pg_advisory_xact_lock_shared(key) ELSE pg_advisory_xact_lock(key) END"

_REPLACED = {tables.leads, tables.rotations}
"""Tables of current state, where a new row takes the place of the old."""


class Transaction:
    """Locks are taken in one order, which rules out deadlock: match keys, then the person, then teams."""

    def __init__(
        self, connection: AsyncConnection, hash_key: bytes, rehearsed: dict[str, Any] | None = None, *, begin: str = ""
    ) -> None:
        """`begin` opens it, once there is something to do. Without that, the connection is in a transaction already."""
        self._connection, self.hash_key, self._begin = connection, hash_key, begin
        self._driver = driver_of(connection)
        self.rehearsed = rehearsed
        """In a rehearsal, the rotations as they would stand. It locks nothing, so that live leads never wait."""
        self._rows: defaultdict[Table, list[dict[str, Any]]] = defaultdict(list)

    async def run(self, statement: Executable, **parameters: Any) -> Result:
        """Rows that were added are seen only after a `flush`."""
        await self.driver()
        return await self._connection.execute(statement, parameters)

    async def run_for_each(self, statement: Executable, parameters: Sequence[Mapping[str, Any]]) -> None:
        await self.driver()
        await self._connection.execute(statement, parameters)

    async def fetch(self, statement: TextClause, **parameters: Any) -> list[asyncpg.Record]:
        """A quicker `run`, for constant statements. It goes past SQLAlchemy, so its errors are asyncpg's."""
        sql, names = _numbered(statement)
        rows: list[asyncpg.Record] = await (await self.driver()).fetch(sql, *map(parameters.__getitem__, names))
        return rows

    async def driver(self) -> asyncpg.Connection:
        """The bare connection, inside this transaction."""
        if self._begin:
            await self._send("")
        return self._driver

    async def stream(self, statement: Executable) -> AsyncIterator[Row[Any]]:
        """For more rows than fit in memory."""
        await self.driver()
        async with self._connection.stream(statement) as result:
            async for rows in result.partitions(500):
                for row in rows:
                    yield row

    async def lock(self, *names: str) -> None:
        """Look up in a later statement, since this one's snapshot is older than its locks."""
        if self.rehearsed is None:
            keys = ",".join(map(str, [_ALL_PEOPLE, *sorted(map(_lock_key, names))]))
            await self._send(f"SELECT {_TAKE_LOCK} FROM unnest('{{{keys}}}'::bigint[]) AS key")

    async def lock_all_people(self) -> None:
        """For changes to who is who that no match key covers. Every lead waits for it, so be brief."""
        if self.rehearsed is None:
            await self._send(f"SELECT pg_advisory_xact_lock({_ALL_PEOPLE})")

    def add(self, table: Table, /, **row: Any) -> None:
        """A column that is left out is NULL."""
        self._rows[table].append(row)

    async def flush(self) -> None:
        if rows := self._rows:
            self._rows = defaultdict(list)
            statement = _insert_into(tuple(sorted(rows, key=attrgetter("name"))))
            as_json = {table.name: msgspec.json.encode(new).decode() for table, new in rows.items()}
            await self.fetch(statement, **as_json)

    async def _send(self, statements: str) -> None:
        """They have no parameters, so they can share one round trip with each other and with BEGIN."""
        begin, self._begin = self._begin, ""
        await self._driver.execute(f"{begin}; {statements}")


def each(texts: str) -> str:
    """SQL for a row from each item of a parameter. If the planner saw their number, it would plan each call anew."""
    return f"unnest((SELECT CAST({texts} AS text[])))"


@cache
def _numbered(statement: TextClause) -> tuple[str, list[str]]:
    """The SQL with $1, $2... for its parameters, and their names in that order."""
    compiled = statement.compile(dialect=PGDialect_asyncpg(paramstyle="numeric_dollar"))  # type: ignore[no-untyped-call]
    return compiled.string, compiled.positiontup or []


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
