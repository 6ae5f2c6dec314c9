"""Large stores, made by copying in SQL all that some real decisions have left behind."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import asyncpg
from sqlalchemy import Column, DateTime, Table, Uuid

from app.store import tables as t
from benchmarks.world import World, invent

HISTORY = timedelta(days=365)
WRITERS = 2

# A copy is the whole run of the originals, moved into a stretch of the past of its own and given other people.
# $1 is its number, $2 its start in milliseconds, and $3 how much slower than the originals it runs.
_MOVED_MS = "($2::int8 + ({ms} - {origin}) * $3::float8)::int8"
_MS_OF_ID = "('x' || encode(substr(uuid_send({0}), 1, 6), 'hex'))::bit(48)::int8"
_MOVED_ID = "encode(overlay(uuid_send({0}) PLACING substr(int8send({ms}), 3) FROM 1), 'hex')::uuid"
_PERSON = "JOIN originals.people USING (person_id) JOIN invented ON n = $1::int * {people} + place"
_CONTACT = "json_build_object('name', name, 'email', email, 'phone', phone, 'company', company)"

_COPIED: dict[Table, tuple[str, dict[str, str]]] = {
    # What each is joined with, and the columns that are more than moved in time. The slowest come first.
    t.match_keys: (
        "JOIN (SELECT min(key) AS key, record_id FROM originals.match_keys GROUP BY 2) AS one USING (key, record_id) "
        f"JOIN (SELECT id AS record_id, person_id FROM originals.records) AS its USING (record_id) {_PERSON}, "
        "LATERAL (SELECT DISTINCT unnest(keys) AS theirs) AS filed",
        {"key": "theirs"},
    ),
    t.decisions: ("", {}),
    t.decision_details: (
        "JOIN (SELECT id AS decision_id, person_id FROM originals.decisions) AS its USING (decision_id) " + _PERSON,
        {"mailbox": "email"},
    ),
    t.records: (_PERSON, {"contact": _CONTACT}),
    t.events: ("", {"idempotency_key": "md5(idempotency_key || ' ' || $1::int)"}),
    t.deliveries: ("", {}),
    t.delivery_attempts: ("", {}),
    t.account_keys: (
        "JOIN originals.founders USING (account_id) " + _PERSON,
        {"key": "account_keys[CASE WHEN key LIKE 'domain:%' THEN 1 ELSE 2 END]"},
    ),
    t.accounts: ("JOIN originals.founders ON account_id = id " + _PERSON, {"name": "company"}),
    t.ownership: ("", {}),
    t.consent: ("", {"address": "md5(address || $1::int)"}),
    t.leads: ("", {}),
    t.merges: ("", {}),
    t.labels: ("", {}),
    t.seals: ("", {"position": "position + ($1::int + 1) * {seals}"}),
}
_SET_ASIDE = """
    CREATE TABLE originals.people AS
    SELECT person_id, row_number() OVER () AS place FROM (SELECT person_id FROM records UNION SELECT id FROM records) p;
    CREATE TABLE originals.founders AS
    SELECT DISTINCT ON (account_id) account_id, person_id FROM records ORDER BY account_id, id;
"""
_ORIGINALS = """
    SELECT (SELECT count(*) FROM decisions) AS decisions, (SELECT count(*) FROM records) AS people,
           (SELECT count(*) FROM seals) AS seals,
           floor(extract(epoch FROM min(received_at)) * 1000)::int8 AS origin,
           ceil(extract(epoch FROM now() - min(received_at)) * 1000)::int8 AS lasted
    FROM events
"""


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[asyncpg.Connection]:
    connection = await asyncpg.connect(url, server_settings={"jit": "off"})
    try:
        yield connection
    finally:
        await connection.close()


def url_of(cluster: str, name: str) -> str:
    return cluster.replace("/leadgate?", f"/{name}?")


async def new_database(cluster: str, name: str, template: str = "template1") -> str:
    async with connected(cluster) as connection:
        await connection.execute(f"DROP DATABASE IF EXISTS {name}")
        await connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return url_of(cluster, name)


async def multiply(url: str, decisions: int) -> None:
    """Grows a store to about so many decisions, over a year of rising traffic: 29% fall in the last 30 days.

    Rows arrive oldest first and through their indexes, which so grow as loose as in life. A copy keeps its original's
    details and seals, which have the right size and do not verify.
    """
    async with connected(url) as connection:
        originals = dict(await connection.fetchrow(_ORIGINALS))
        copies = round(decisions / originals["decisions"]) - 1
        await connection.execute(f"SET session_replication_role = replica; CREATE SCHEMA originals; {_SET_ASIDE}")
        for table in _COPIED:
            await connection.execute(f"CREATE TABLE originals.{table} AS TABLE {table}; ANALYZE originals.{table}")
        await connection.execute(f"TRUNCATE {', '.join(map(str, _COPIED))} CASCADE")
        await invent(connection, World(), copies * originals["people"])

        history = HISTORY // timedelta(milliseconds=1)
        starts = [originals["origin"] - round(history * (1 - copy / copies) ** 2) for copy in range(copies + 1)]
        runs = [(n, starts[n], (starts[n + 1] - starts[n]) / originals["lasted"]) for n in range(copies)]
        turns = asyncio.Semaphore(WRITERS)

        async def fill(table: Table) -> None:
            async with turns, connected(url) as writer:
                await writer.execute("SET session_replication_role = replica")  # No triggers, and no foreign keys.
                await writer.executemany(_copy(table, originals), runs)
                await writer.execute(f"INSERT INTO {table} TABLE originals.{table}")

        await asyncio.gather(*map(fill, _COPIED))
        for statement in ("DROP SCHEMA originals CASCADE", "DROP TABLE invented", "VACUUM ANALYZE", "CHECKPOINT"):
            await connection.execute(statement)


def _copy(table: Table, originals: dict[str, int]) -> str:
    joined, special = _COPIED[table]
    values = ", ".join(special.get(column.name) or _moved(column, originals["origin"]) for column in table.c)
    order = ", ".join(f"o.{column.name}" for column in table.primary_key)
    rows = f"SELECT {values} FROM originals.{table} AS o {joined} ORDER BY {order}".format(**originals)
    return f"WITH typed AS (SELECT $1::int) INSERT INTO {table} {rows}"


def _moved(column: Column[object], origin: int) -> str:
    value = f"o.{column.name}"
    if isinstance(column.type, Uuid):
        return _MOVED_ID.format(value, ms=_MOVED_MS.format(ms=_MS_OF_ID.format(value), origin=origin))
    if isinstance(column.type, DateTime):
        moved = _MOVED_MS.format(ms=f"floor(date_part('epoch', {value}) * 1000)", origin=origin)
        return f"to_timestamp({moved} / 1000::float8)"
    return value
