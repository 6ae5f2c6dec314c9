"""Locks that hold no connection, for work that waits on another service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from sqlalchemy import delete, func
from sqlalchemy.dialects.postgresql import insert

from app.store.database import Database
from app.store.ids import new_id
from app.store.tables import leases

TERM = timedelta(seconds=90)
"""After this, the lease of a worker that has died is free again. Work under a lease must end sooner."""


class BusyError(Exception):
    """Someone else has the lease."""


@asynccontextmanager
async def leased(database: Database, name: str) -> AsyncIterator[None]:
    holder = new_id()
    terms = {"holder": holder, "until": func.now() + TERM}
    take = insert(leases).values(name=name, **terms)
    take = take.on_conflict_do_update(leases.primary_key, set_=terms, where=leases.c.until < func.now())
    if not (await database.run(take)).rowcount:
        raise BusyError
    try:
        yield
    finally:
        await database.run(delete(leases).filter_by(name=name, holder=holder))
