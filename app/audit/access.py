"""The record of who read or exported what."""

from datetime import UTC, datetime
from uuid import UUID

from app.audit import chain
from app.store.database import Database
from app.store.ids import new_id
from app.store.tables import accesses
from app.store.transaction import Transaction


async def note_access(database: Database, who: str, what: str, subject_id: UUID | None = None) -> None:
    """Call it before anything is shown, so that nothing is read unrecorded.

    `what` is a route's pattern or a command's name, such as `GET /v1/people/{person_id}`, and `subject_id` the decision
    or the person that was asked for. The record cannot be erased, so it must never hold what someone searched for.
    """
    async with database.transaction() as transaction:
        add_access(transaction, who, what, subject_id)


def add_access(transaction: Transaction, who: str, what: str, subject_id: UUID | None = None) -> None:
    now = datetime.now(UTC)
    chain.append(transaction, accesses, id=new_id(now), accessed_at=now, who=who, what=what, subject_id=subject_id)
