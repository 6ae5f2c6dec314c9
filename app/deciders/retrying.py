"""When a job calls a model again."""

from datetime import timedelta
from uuid import UUID

from pgqueuer import RetryRequested

from app.deciders.calls import Purpose, attempts
from app.store.database import Database
from models.remote import CallError

MOST_ATTEMPTS = 3
FIRST_WAIT, LONGEST_WAIT = 2, 60


async def try_again_if_it_may_pass(database: Database, decision_id: UUID, purpose: Purpose, error: CallError) -> None:
    """Returns only when it is time to give up. Attempts are counted in the log of calls, so a restart keeps them."""
    made = await attempts(database, decision_id, purpose)
    if error.may_pass and made < MOST_ATTEMPTS:
        wait = max(FIRST_WAIT * made, error.retry_after or 0)
        raise RetryRequested(timedelta(seconds=min(wait, LONGEST_WAIT)))
