"""Commits an event's decision exactly once."""

from collections.abc import Awaitable, Callable

import stamina
from asyncpg import UniqueViolationError

from app.audit.decision import Decision
from app.monitoring.metrics import stage
from app.routing.events import Event, earlier_answer
from app.store.database import Database, is_passing
from app.store.transaction import Transaction

Deciding = Callable[[Transaction], Awaitable[Decision]]


async def commit_once(database: Database, event: Event, deciding: Deciding) -> Decision:
    """Trying again is safe even after a commit whose outcome is unknown, since an event is stored only once."""
    try:  # stamina costs a twentieth of a decision even when nothing fails, so the first try goes without.
        return await _attempt(database, event, deciding)
    except Exception as error:
        if not is_passing(error) or isinstance(error, TimeoutError):
            raise
    return await _attempt_again(database, event, deciding)


async def _attempt(database: Database, event: Event, deciding: Deciding) -> Decision:
    try:
        with stage("store"):
            async with database.transaction() as transaction:
                return await deciding(transaction)
    except UniqueViolationError:
        if answered := await earlier_answer(database, event):
            return answered
        raise


_attempt_again = stamina.retry(on=is_passing, attempts=2, wait_initial=0.02, wait_jitter=0.05, timeout=2)(_attempt)
