"""Puts jobs on the queue. A job carries an id and nothing else, so the queue holds no personal data."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from pgqueuer import Queries
from sqlalchemy import text

from app.store.database import Database
from app.store.transaction import Transaction

READ_AGAIN = "read_again"
"""The model failed on the lead of this decision. Try it again."""
ESCALATE = "escalate"
BRIEF = "brief"
SHADOW = "shadow"


def receive(source: str) -> str:
    """Each connection has a kind of job to itself, so that one that is slow or down holds up no other."""
    return f"receive:{source}"


def deliver(sink: str) -> str:
    return f"deliver:{sink}"


async def enqueue(transaction: Transaction, jobs: Sequence[tuple[str, UUID]]) -> None:
    if jobs:
        queries = Queries.from_asyncpg_connection(await transaction.driver())
        await queries.enqueue([job for job, _ in jobs], [subject.bytes for _, subject in jobs], [0] * len(jobs))


async def stand_by(transaction: Transaction, job: str, subject: UUID, wait: timedelta) -> int:
    """Queues a job that is needed only if the caller fails to do the work itself. Returns the id to withdraw it by."""
    queries = Queries.from_asyncpg_connection(await transaction.driver())
    [job_id] = await queries.enqueue(job, subject.bytes, execute_after=wait)
    return job_id


async def withdraw(database: Database, job_id: int) -> None:
    await database.run(text("DELETE FROM pgqueuer WHERE id = :id AND status = 'queued'"), id=job_id)
