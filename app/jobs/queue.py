"""Puts jobs on the queue. A job carries an id and nothing else, so the queue holds no personal data."""

from collections.abc import Sequence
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


def receive(source: str) -> str:
    """Each connection has a kind of job to itself, so that one that is slow or down holds up no other."""
    return f"receive:{source}"


def deliver(sink: str) -> str:
    return f"deliver:{sink}"


async def enqueue(transaction: Transaction, jobs: Sequence[tuple[str, UUID]]) -> None:
    """Call it after the transaction's first statement: only then has it begun, and no job can outlive it."""
    if jobs:
        raw = await transaction.connection.get_raw_connection()
        queries = Queries.from_asyncpg_connection(cast(asyncpg.Connection, raw.driver_connection))
        await queries.enqueue([job for job, _ in jobs], [subject.bytes for _, subject in jobs], [0] * len(jobs))
