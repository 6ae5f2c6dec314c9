"""Checks the log against its chain, and the chain against a checkpoint."""

import re
from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from msgspec import Meta, Struct
from sqlalchemy import Table, Text, cast, func, select, text, union_all

from app.audit import chain
from app.audit.chain import START, Link
from app.errors import InvalidError
from app.store.database import Database
from app.store.tables import seals, unsealed
from app.store.transaction import Transaction
from pipeline.normalising import mailbox

MOST_LISTED = 1000
_CHECKPOINT = re.compile(r"([1-9][0-9]{0,17}):([0-9a-f]{64})")
_DETAILS = text("""
    WITH readable AS MATERIALIZED (  -- Any other has been edited, and would fail the query.
        SELECT id, details FROM erasures
        WHERE strpos(CAST(details AS text), chr(92)) = 0 AND json_typeof(details) = 'object'
    ), erased AS (
        SELECT DISTINCT ON (key) key, value AS digest FROM readable, json_each_text(details)
        ORDER BY key, value IS NOT NULL, id DESC
    ), due AS (
        SELECT id, CASE WHEN key IS NULL THEN details_digest ELSE digest END AS digest
        FROM decisions LEFT JOIN erased ON key = CAST(id AS text)
    ), found AS (
        SELECT *, encode(sha256(convert_to(salt || CAST(body AS text), 'UTF8')), 'hex') AS digest FROM decision_details
    )
    SELECT coalesce(id, decision_id) AS id, due.digest AS due, found.digest AS found, mailbox,
           CASE WHEN due.digest = found.digest THEN body #>> '{facts,lead,email}' END AS email
    FROM due FULL JOIN found ON decision_id = id
""")

Change = Literal["edited", "removed", "inserted"]


class Finding(Struct):
    table: str
    row: Annotated[str, Meta(description="The row's id. For `seals`, a position or a range of them.")]
    change: Change


class Verification(Struct, kw_only=True):
    intact: bool
    sealed: Annotated[int, Meta(description="The length of the chain.")]
    checkpoint: Annotated[str | None, Meta(description="To keep, and to give next time. Null unless intact.")]
    checkpoint_holds: Annotated[bool | None, Meta(description="The chain still has the checkpoint that was given.")]
    changed: Annotated[dict[str, int], Meta(description="The number of findings, by table.")]
    findings: Annotated[list[Finding], Meta(description="The first 1,000.")]


async def verify(database: Database, checkpoint: str | None = None) -> Verification:
    kept = None if checkpoint is None else _parsed(checkpoint)
    await chain.seal(database)
    findings, changed = list[Finding](), Counter[str]()
    async with database.snapshot() as snapshot:
        checks = [_seals(snapshot), *(_rows(snapshot, table) for table in chain.SEALED), _details(snapshot)]
        for check in checks:
            async for finding in check:
                if changed.total() < MOST_LISTED:
                    findings.append(finding)
                changed[finding.table] += 1
        head = await chain.head(snapshot)
        holds = await _holds(snapshot, kept) if kept else None
    intact = not findings and holds is not False
    return Verification(
        intact=intact,
        sealed=head.position,
        checkpoint=f"{head.position}:{head.hash}" if intact and head != START else None,
        checkpoint_holds=holds,
        changed=changed,
        findings=findings,
    )


def _parsed(checkpoint: str) -> Link:
    if parts := _CHECKPOINT.fullmatch(checkpoint.strip()):
        return Link(int(parts[1]), parts[2])
    raise InvalidError("That is no checkpoint. One is a number, a colon and 64 hex digits, as a verification gave it.")


async def _holds(snapshot: Transaction, kept: Link) -> bool:
    return kept.hash == (await snapshot.run(select(seals.c.hash).filter_by(position=kept.position))).scalar()


async def _seals(snapshot: Transaction) -> AsyncIterator[Finding]:
    """Each seal is checked against the one stored before it, so that one fault does not hide the next."""
    last = START
    async for seal in snapshot.stream(select(*chain.columns_of(seals)).order_by(seals.c.position)):
        due, last = last.then(seal.sealed_at, seal.table_name, seal.row_id, seal.digest), Link(seal.position, seal.hash)
        if last.position > due.position:
            gap = dict.fromkeys((due.position, last.position - 1))
            yield Finding("seals", " to ".join(map(str, gap)), "removed")
        elif last != due:
            yield Finding("seals", str(last.position), "edited")


async def _rows(snapshot: Transaction, table: Table) -> AsyncIterator[Finding]:
    name, key = str(table.name), cast(chain.key_of(table), Text).collate("C")
    noted = union_all(*(select(*t.c["row_id", "digest"]).where(t.c.table_name == name) for t in (seals, unsealed)))
    due = noted.subquery()
    paired = select(*chain.columns_of(table), key.label("stored_id"), due, func.coalesce(key, due.c.row_id).label("at"))
    async for row in snapshot.stream(paired.join_from(table, due, key == due.c.row_id, full=True)):
        found = row.stored_id and chain.stored_digest(table, row)
        has_no_digest_yet = row.row_id and row.digest is None
        if not has_no_digest_yet and (change := _change(row.digest, found)):
            yield Finding(name, row.at, change)


async def _details(snapshot: Transaction) -> AsyncIterator[Finding]:
    """The digest that is due is the decision's, unless an erasure has recorded another, or none."""
    async for row in snapshot.stream(_DETAILS):
        if change := _change(row.due, row.found):
            yield Finding("decision_details", str(row.id), change)
        elif row.mailbox != (row.email and mailbox(row.email)):  # It would hide the decision from a search.
            yield Finding("decision_details", str(row.id), "edited")


def _change(due: str | None, found: str | None) -> Change | None:
    if due == found:
        return None
    return "inserted" if due is None else "removed" if found is None else "edited"
