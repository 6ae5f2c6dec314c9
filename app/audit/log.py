"""Writes and reads the decision log."""

import hashlib
import secrets
from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, RowMapping, Select, Text, case, cast, exists, select

from app.audit import chain
from app.audit.decision import Decision, Details, Duplicate, Entry
from app.errors import ConflictError, ErasedError, NotFoundError
from app.store.database import Database
from app.store.ids import in_period
from app.store.pages import Page, first_page
from app.store.tables import decision_details, decisions, events, leads, records
from app.store.transaction import Transaction
from pipeline.normalising import mailbox

BATCH = 200
ERASED = "The person has been erased."

_SHOWN = [column.name for column in decisions.c if column.name in Decision.__struct_fields__]
_BODY = cast(decision_details.c.body, Text).label("body")
_ENTRIES = select(decisions, _BODY).join(decision_details)
_SOURCE = select(events.c.source).join(records).where(records.c.id == decisions.c.lead_id).scalar_subquery()
_ALL = select(decisions, _BODY, case((_BODY.is_(None), _SOURCE)).label("source")).outerjoin(decision_details)
_NEWEST_FIRST = decisions.c.id.desc()


class Logged(NamedTuple):
    decision: Decision
    details: Details | None
    """None after an erasure."""


class Filters(Struct, kw_only=True):
    id: UUID | None = None
    email: str | None = None
    person_id: UUID | None = None
    lead_id: UUID | None = None
    action: str | None = None
    rule: str | None = None
    stage: str | None = None
    team: str | None = None
    owner: str | None = None
    held: bool | None = None
    since: datetime | None = None
    until: datetime | None = None


def add_decision(transaction: Transaction, row: dict[str, Any], details: Details) -> Decision:
    """`row` holds the columns of `decisions`, but for the digest that ties it to its details."""
    stored, digest = salted(row["id"], details)
    chain.append(transaction, decisions, **row, details_digest=digest)
    transaction.add(decision_details, **stored)
    return _decision(row, details)


def salted(decision_id: UUID, details: Details) -> tuple[dict[str, Any], str]:
    """A row of `decision_details` and its digest, from which nothing can be guessed once the row is gone."""
    salt, body = secrets.token_hex(16), msgspec.json.encode(details)
    email = details.facts.lead.email
    row = {"decision_id": decision_id, "mailbox": email and mailbox(email), "salt": salt, "body": msgspec.Raw(body)}
    return row, hashlib.sha256(salt.encode() + body).hexdigest()


async def find(store: Database | Transaction, decision_id: UUID) -> Logged:
    if row := (await store.run(_ALL.where(decisions.c.id == decision_id))).mappings().first():
        return _logged(row)
    raise NotFoundError(f"There is no decision {decision_id}.")


async def entry(store: Database | Transaction, decision_id: UUID) -> Entry:
    decision, details = await find(store, decision_id)
    if details is None:
        raise ErasedError(f"The person behind the decision {decision_id} has been erased.")
    return Entry(decision, details)


async def is_superseded(database: Database, decision_id: UUID) -> bool:
    return bool((await database.run(select(exists().where(decisions.c.supersedes == decision_id)))).scalar())


async def entries(store: Database | Transaction, *conditions: ColumnElement[bool], limit: int | None) -> list[Entry]:
    """Newest first, and only those that have not been erased."""
    rows = await store.run(_ENTRIES.where(*conditions).order_by(_NEWEST_FIRST).limit(limit))
    return [Entry(decision, details) for decision, details in map(_logged, rows.mappings()) if details]


async def page(database: Database, filters: Filters, cursor: UUID | None, limit: int) -> Page[Decision]:
    after = [decisions.c.id < cursor] if cursor else []
    query = _first(limit + 1, _NEWEST_FIRST, *_conditions(filters), *after)
    found = [_logged(row).decision for row in (await database.run(query)).mappings()]
    return first_page(found, limit)


def batches(database: Database, filters: Filters) -> AsyncIterator[list[Logged]]:
    """Oldest first. It holds no connection between batches, so a slow reader takes none from the leads."""
    return _batches(database, _conditions(filters))


async def _batches(database: Database, conditions: list[ColumnElement[bool]]) -> AsyncIterator[list[Logged]]:
    after: list[ColumnElement[bool]] = []
    while rows := (await database.run(_first(BATCH, decisions.c.id, *conditions, *after))).mappings().all():
        yield [_logged(row) for row in rows]
        after = [decisions.c.id > rows[-1]["id"]]


def _first(limit: int, order: ColumnElement[Any], *conditions: ColumnElement[bool]) -> Select[Any]:
    """The ids are chosen on their own, so that a search which passes over many decisions stays within an index."""
    chosen = select(decisions.c.id).where(*conditions).order_by(order).limit(limit).correlate(None)
    return _ALL.where(decisions.c.id.in_(chosen)).order_by(order)


def _conditions(filters: Filters) -> list[ColumnElement[bool]]:
    exact = {name: getattr(filters, name) for name in ("id", "lead_id", "action", "rule", "stage", "team", "owner")}
    conditions = [decisions.c[name] == value for name, value in exact.items() if value is not None]
    if filters.email:
        theirs = select(decision_details.c.decision_id).filter_by(mailbox=mailbox(filters.email))
        conditions.append(decisions.c.id.in_(theirs.correlate(None)))
    if filters.person_id:
        # An old decision may name a person who has since been merged into another.
        named = records.alias()
        root = select(named.c.person_id).where(named.c.id == filters.person_id).scalar_subquery()
        conditions.append(decisions.c.lead_id.in_(select(records.c.id).filter_by(person_id=root)))
    if filters.held:
        # OFFSET has the queue read once, in order. Without it, the queue may be asked about every decision in turn.
        held = select(leads.c.decision_id).where(leads.c.held).order_by(leads.c.decision_id.desc()).offset(0)
        conditions.append(decisions.c.id.in_(held))
    elif filters.held is not None:
        conditions.append(~exists().where(leads.c.decision_id == decisions.c.id, leads.c.held))
    return conditions + in_period(decisions.c.id, filters.since, filters.until)


def _logged(row: RowMapping) -> Logged:
    if row["body"] is None:
        return Logged(_erased(dict(row)), None)
    try:
        details = msgspec.json.decode(row["body"], type=Details)
    except msgspec.DecodeError:
        raise ConflictError(f"The decision {row['id']} has damaged details. Run `leadgate audit verify`.") from None
    return Logged(_decision(dict(row), details), details)


def _columns(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: row[name] for name in _SHOWN}


def _erased(row: Mapping[str, Any]) -> Decision:
    return Decision(
        **_columns(row),
        reason=ERASED,
        trace=(),
        skipped=(),
        duplicate=None,
        brief=False,
        warnings=(),
        decider=None,
        llm=None,
        source=row["source"],
        input={},
        erased=True,
    )


def _decision(row: Mapping[str, Any], details: Details) -> Decision:
    duplicate = None
    if candidate := details.facts.known.candidate:
        duplicate = Duplicate(candidate.person.id, candidate.likeness.evidence, details.doubtful_duplicate)
    return Decision(
        **_columns(row),
        reason=details.reason,
        trace=details.trace,
        skipped=details.skipped,
        duplicate=duplicate,
        brief=details.brief,
        warnings=details.warnings,
        decider=details.facts.answers.decider if details.facts.answers.state == "answered" else None,
        llm=details.llm,
        source=details.facts.source,
        input=details.input,
    )
