"""A note on the account and a draft reply, for the owner. Nothing is ever sent to the lead."""

from datetime import UTC, datetime
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.people.records import unerased_person_of
from app.store.database import Database
from app.store.tables import briefs
from app.store.transaction import Transaction


class StoredBrief(Struct):
    lead_id: UUID
    note: str
    reply: str
    written_at: datetime


async def brief_of(database: Database, lead_id: UUID) -> StoredBrief | None:
    row = (await database.run(select(briefs).filter_by(lead_id=lead_id))).first()
    return msgspec.convert(row, StoredBrief, from_attributes=True) if row else None


async def keep_brief(transaction: Transaction, lead_id: UUID, note: str, reply: str) -> None:
    """Raises ErasedError if the person was erased while it was being written."""
    await unerased_person_of(transaction, lead_id)
    row = {"lead_id": lead_id, "note": note, "reply": reply, "written_at": datetime.now(UTC)}
    await transaction.run(insert(briefs).values(row).on_conflict_do_nothing())
