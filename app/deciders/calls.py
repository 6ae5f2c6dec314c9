"""The log of calls to models: what went where, and what it cost. It holds no personal data."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

import msgspec
import structlog
from msgspec import Meta, Struct, field
from sqlalchemy import func, select

from app.store.database import Database
from app.store.ids import new_id
from app.store.tables import calls
from app.store.transaction import Transaction
from models.remote import Call, CallError
from pipeline.answers import Probabilities

Purpose = Literal["decider", "shadow", "escalation", "brief"]


class LoggedCall(Struct, frozen=True, kw_only=True):
    purpose: Purpose
    name: Annotated[str, Meta(description="The decider's name in the configuration, or `llm`.")]
    outcome: Annotated[
        Literal["answered", "failed", "superseded"],
        Meta(description="`superseded`: the answer came after the lead had been settled, and changed nothing."),
    ] = "answered"
    error: str | None = None
    called_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    host: str
    model: str
    sent: Annotated[tuple[str, ...], Meta(description="The fields and kinds of media that left the machine.")] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    cost: Annotated[float, Meta(description="In dollars.")] = 0.0
    milliseconds: float = 0.0
    cached: bool = False
    request_id: str | None = None
    confidence: dict[str, float] = {}
    prompt_version: str | None = None
    probabilities: Annotated[Probabilities, Meta(description="A shadow's answers.")] = {}
    picks: Annotated[dict[str, str], Meta(description="The LLM's answers.")] = {}


@contextmanager
def only_call_errors() -> Iterator[None]:
    """A fault of our own fails the call like any other, so that the lead still takes its way to an outcome."""
    try:
        yield
    except CallError:
        raise
    except Exception:
        structlog.get_logger().exception("call.crashed")
        raise CallError("Leadgate could not make the call.") from None


def answered(purpose: Purpose, name: str, call: Call) -> LoggedCall:
    return LoggedCall(purpose=purpose, name=name, **msgspec.structs.asdict(call))


def failed(purpose: Purpose, name: str, error: CallError) -> LoggedCall:
    return msgspec.structs.replace(answered(purpose, name, error.call), outcome="failed", error=str(error))


def add_call(transaction: Transaction, decision_id: UUID, call: LoggedCall) -> None:
    if call.error:
        structlog.get_logger().warning(
            "call.failed", decision=str(decision_id), purpose=call.purpose, name=call.name, error=call.error
        )
    transaction.add(calls, id=new_id(call.called_at), decision_id=decision_id, **msgspec.structs.asdict(call))


async def log_call(database: Database, decision_id: UUID, call: LoggedCall) -> None:
    async with database.transaction() as transaction:
        add_call(transaction, decision_id, call)


async def calls_for(database: Database, decision_id: UUID) -> list[LoggedCall]:
    rows = await database.run(select(calls).filter_by(decision_id=decision_id).order_by(calls.c.id))
    return [msgspec.convert(row, LoggedCall, from_attributes=True) for row in rows]


async def attempts(database: Database, decision_id: UUID, purpose: Purpose) -> int:
    counted = select(func.count()).select_from(calls).filter_by(decision_id=decision_id, purpose=purpose)
    return int((await database.run(counted)).scalar_one())
