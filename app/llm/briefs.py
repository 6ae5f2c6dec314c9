"""A note on the account and a draft reply, for the owner. Nothing is ever sent to the lead."""

from datetime import UTC, datetime
from uuid import UUID

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.audit import log
from app.config import LLM
from app.deciders import calls
from app.deciders.retrying import log_and_retry
from app.llm.budget import within_budget
from app.people.merging import unerased_person_of
from app.routing.service import Router
from app.store.database import Database
from app.store.tables import briefs, leads
from models.remote import CallError


class StoredBrief(Struct):
    lead_id: UUID
    note: str
    reply: str
    written_at: datetime


async def brief_of(database: Database, lead_id: UUID) -> StoredBrief | None:
    row = (await database.run(select(briefs).filter_by(lead_id=lead_id))).first()
    return msgspec.convert(row, StoredBrief, from_attributes=True) if row else None


async def write_brief(router: Router, decision_id: UUID) -> None:
    """Once for a lead, and only while it still goes ahead."""
    database = router.database
    earlier = await log.entry(database, decision_id)
    lead_id = earlier.decision.lead_id
    owner = (await database.run(select(leads.c.owner).filter_by(id=lead_id))).scalar()
    if owner is None or await brief_of(database, lead_id):
        return
    try:
        async with within_budget(database, router.llm) as llm:
            brief = await llm.brief(earlier.details.facts.lead)
    except CallError as error:
        await log_and_retry(database, decision_id, "brief", LLM, error)
        return
    row = {"lead_id": lead_id, "note": brief.note, "reply": brief.reply, "written_at": datetime.now(UTC)}
    call = replace(calls.answered("brief", LLM, brief.call), prompt_version=brief.prompt_version)
    async with database.transaction() as transaction:
        await unerased_person_of(transaction, lead_id)
        await transaction.run(insert(briefs).values(row).on_conflict_do_nothing())
        calls.add_call(transaction, decision_id, call)
