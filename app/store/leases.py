"""Locks that hold no connection, for work that waits on another service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, func, update
from sqlalchemy.dialects.postgresql import insert

from app.store.database import Database, is_passing
from app.store.ids import new_id
from app.store.tables import leases

TERM = timedelta(seconds=10)
"""A lease is renewed while its work goes on. That of a worker that has died is free again after this."""
RENEW_EVERY = 2.0


class BusyError(Exception):
    """Someone else has the lease, or may have by now."""


@asynccontextmanager
async def leased(database: Database, name: str) -> AsyncIterator[None]:
    """Work whose lease could not be renewed is cancelled, before anyone else can have it."""
    holder, lapse = new_id(), asyncio.timeout(TERM.total_seconds())
    terms = {"holder": holder, "until": func.now() + TERM}
    take = insert(leases).values(name=name, **terms)
    take = take.on_conflict_do_update(leases.primary_key, set_=terms, where=leases.c.until < func.now())
    if not (await database.run(take)).rowcount:
        raise BusyError
    try:
        async with lapse:
            renewing = asyncio.create_task(_renew(database, name, holder, lapse))
            try:
                yield
            finally:
                renewing.cancel()
    except TimeoutError:
        if lapse.expired():
            raise BusyError from None
        raise
    finally:
        await database.run(delete(leases).filter_by(name=name, holder=holder))


async def _renew(database: Database, name: str, holder: UUID, lapse: asyncio.Timeout) -> None:
    renewal = update(leases).filter_by(name=name, holder=holder).values(until=func.now() + TERM)
    while True:
        await asyncio.sleep(RENEW_EVERY)
        until = asyncio.get_running_loop().time() + TERM.total_seconds()
        try:
            if (await database.run(renewal)).rowcount and not lapse.expired():
                lapse.reschedule(until)
        except Exception as error:
            if not is_passing(error):
                raise
