"""When a job calls a model again."""

from datetime import timedelta
from uuid import UUID

from pgqueuer import RetryRequested

from app.deciders import calls
from app.store.database import Database
from models.remote import CallError

MOST_ATTEMPTS = 3
FIRST_WAIT, LONGEST_WAIT = 2, 60


async def log_and_retry(
    database: Database, decision_id: UUID, purpose: calls.Purpose, name: str, error: CallError
) -> None:
    """Returns only when it is time to give up. Attempts are counted in the log of calls, so a restart keeps them."""
    if wait := wait_for_turn(error):
        raise RetryRequested(timedelta(seconds=wait))
    await calls.log_call(database, decision_id, calls.failed(purpose, name, error))
    made = await calls.attempts(database, decision_id, purpose)
    if error.may_pass and made < MOST_ATTEMPTS:
        wait = max(FIRST_WAIT * made, error.retry_after or 0)
        raise RetryRequested(timedelta(seconds=min(wait, LONGEST_WAIT)))


def wait_for_turn(error: CallError) -> float | None:
    """The seconds until our own rate limit has room, if that is all that failed. Waiting for it is no attempt."""
    return error.retry_after if error.too_soon and (error.retry_after or 0) <= LONGEST_WAIT else None
