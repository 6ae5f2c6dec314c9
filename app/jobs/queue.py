"""Puts jobs on the queue. A job carries an id and nothing else, so the queue holds no personal data."""

from typing import cast
from uuid import UUID

import asyncpg
from pgqueuer import Queries

from app.store.transaction import Transaction

READ_AGAIN = "read_again"
"""The model failed on the lead of this decision. Try it again."""
ESCALATE = "escalate"
BRIEF = "brief"
SHADOW = "shadow"


async def enqueue(transaction: Transaction, job: str, subject: UUID) -> None:
    """Call it after the transaction's first statement: only then has it begun, and the job cannot outlive it."""
    raw = await transaction.connection.get_raw_connection()
    await Queries.from_asyncpg_connection(cast(asyncpg.Connection, raw.driver_connection)).enqueue(job, subject.bytes)
