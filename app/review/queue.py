"""The leads that wait for a reviewer."""

from uuid import UUID

from sqlalchemy import func, select

from app.audit import log
from app.audit.decision import Entry
from app.store.database import Database
from app.store.tables import decisions, leads

_HELD = select(leads.c.decision_id).where(leads.c.held).order_by(leads.c.decision_id)


async def waiting(database: Database, after: UUID | None = None, limit: int = 50) -> list[Entry]:
    """Oldest first. `after` is the id of the last decision of the page before."""
    held = _HELD.where(leads.c.decision_id > after) if after else _HELD
    return (await log.entries(database, decisions.c.id.in_(held.limit(limit)), limit=limit))[::-1]


async def count(database: Database) -> int:
    return int((await database.run(select(func.count()).where(leads.c.held))).scalar_one())
