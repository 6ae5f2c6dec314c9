"""Writes and reads the decision log."""

import hashlib
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Text, cast, exists, select

from app.audit.decision import Decision, Details, Duplicate, Entry
from app.errors import NotFoundError
from app.store.database import Database
from app.store.ids import first_id_at
from app.store.pages import Page
from app.store.tables import decision_details, decisions, leads, records
from app.store.transaction import Transaction
from pipeline.normalising import mailbox

_ENTRIES = select(decisions, cast(decision_details.c.body, Text).label("body")).join(decision_details)


class Filters(Struct, kw_only=True):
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
    salt, body = secrets.token_hex(16), msgspec.json.encode(details)
    email = details.facts.lead.email
    transaction.add(decisions, **row, details_digest=hashlib.sha256(salt.encode() + body).hexdigest())
    transaction.add(
        decision_details, decision_id=row["id"], mailbox=email and mailbox(email), salt=salt, body=msgspec.Raw(body)
    )
    return _decision(row, details)


async def entry(store: Database | Transaction, decision_id: UUID) -> Entry:
    if found := await entries(store, decisions.c.id == decision_id, limit=1):
        return found[0]
    raise NotFoundError(f"There is no decision {decision_id}.")


async def is_superseded(database: Database, decision_id: UUID) -> bool:
    return bool((await database.run(select(exists().where(decisions.c.supersedes == decision_id)))).scalar())


async def entries(store: Database | Transaction, *conditions: ColumnElement[bool], limit: int) -> list[Entry]:
    """Newest first."""
    rows = await store.run(_ENTRIES.where(*conditions).order_by(decisions.c.id.desc()).limit(limit))
    read = ((row, msgspec.json.decode(row["body"], type=Details)) for row in rows.mappings())
    return [Entry(_decision(dict(row), details), details) for row, details in read]


async def page(database: Database, filters: Filters, cursor: UUID | None, limit: int) -> Page[Decision]:
    after = [decisions.c.id < cursor] if cursor else []
    found = [one.decision for one in await entries(database, *_conditions(filters), *after, limit=limit + 1)]
    return Page(found[:limit], found[limit - 1].id if len(found) > limit else None)


def _conditions(filters: Filters) -> list[ColumnElement[bool]]:
    exact = {name: getattr(filters, name) for name in ("lead_id", "action", "rule", "stage", "team", "owner")}
    conditions = [decisions.c[name] == value for name, value in exact.items() if value is not None]
    if filters.email:
        conditions.append(decision_details.c.mailbox == mailbox(filters.email))
    if filters.person_id:
        # An old decision may name a person who has since been merged into another.
        named = records.alias()
        root = select(named.c.person_id).where(named.c.id == filters.person_id).scalar_subquery()
        conditions.append(decisions.c.lead_id.in_(select(records.c.id).filter_by(person_id=root)))
    if filters.held is not None:
        held = exists().where(leads.c.decision_id == decisions.c.id, leads.c.held)
        conditions.append(held if filters.held else ~held)
    if filters.since:
        conditions.append(decisions.c.id >= first_id_at(filters.since))
    if filters.until:
        conditions.append(decisions.c.id < first_id_at(filters.until))
    return conditions


def _decision(row: Mapping[str, Any], details: Details) -> Decision:
    duplicate = None
    if candidate := details.facts.known.candidate:
        duplicate = Duplicate(candidate.person.id, candidate.likeness.evidence, details.doubtful_duplicate)
    return Decision(
        **{column: value for column, value in row.items() if column in Decision.__struct_fields__},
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
