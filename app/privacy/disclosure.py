"""All that is held on one person, for their request of access."""

from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

from msgspec import Meta, Struct
from msgspec.structs import replace
from sqlalchemy import Select, select, union

from app.audit import log
from app.people.history import History, history
from app.privacy.bodies import events_about
from app.privacy.subject import Subject, decisions_of, records_of
from app.sources import service as events
from app.sources.service import WholeEvent
from app.store import tables as t
from app.store.database import Database

Rows = list[dict[str, Any]]


class Disclosure(Struct, kw_only=True):
    exported_at: datetime
    events: Annotated[list[WholeEvent], Meta(description="Those that mention the person and have become no lead.")]
    person: Annotated[History | None, Meta(description="With all of their decisions.")] = None
    accounts: Rows = []
    briefs: Rows = []
    labels: Rows = []
    calls: Annotated[Rows, Meta(description="What went to which remote model.")] = []
    deliveries: Rows = []
    crm_records: Rows = []
    accesses: Annotated[Rows, Meta(description="Who has read the person, or one of their decisions, by its id.")] = []


async def disclose(database: Database, subject: Subject) -> Disclosure:
    unread = [await events.whole(database, event_id) for event_id in await events_about(database, subject)]
    held = Disclosure(exported_at=datetime.now(UTC), events=unread)
    if subject.person_id is None:
        return held
    batches = log.batches(database, log.Filters(person_id=subject.person_id))
    decisions = [decision async for batch in batches for decision, _ in batch]
    held.person = replace(await history(database, subject.person_id), decisions=decisions)
    for name, query in _queries(subject.person_id).items():
        rows = await database.run(query)
        setattr(held, name, [dict(zip(map(str, rows.keys()), row, strict=True)) for row in rows])
    return held


def _queries(person_id: UUID) -> dict[str, Select[Any]]:
    leads, decisions = records_of(person_id), decisions_of(person_id)
    accounts = select(t.records.c.account_id).filter_by(person_id=person_id)
    return {
        "accounts": select(t.accounts).where(t.accounts.c.id.in_(accounts)),
        "briefs": select(t.briefs).where(t.briefs.c.lead_id.in_(leads)),
        "labels": select(t.labels).where(t.labels.c.decision_id.in_(decisions)).order_by("id"),
        "calls": select(t.calls).where(t.calls.c.decision_id.in_(decisions)).order_by("id"),
        "deliveries": select(t.deliveries).where(t.deliveries.c.lead_id.in_(leads)).order_by("id"),
        "crm_records": select(t.crm_records).where(t.crm_records.c.record_id.in_(leads)),
        "accesses": select(t.accesses).where(t.accesses.c.subject_id.in_(union(leads, decisions))).order_by("id"),
    }
