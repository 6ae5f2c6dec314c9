"""What arrived, and telling a retry from news."""

import hmac
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

import msgspec
from msgspec import Struct, field
from sqlalchemy import select

from app.audit import log
from app.audit.decision import Decision
from app.errors import ConflictError
from app.store.database import Database
from app.store.ids import new_id
from app.store.tables import decisions, events, records
from app.store.transaction import Transaction
from pipeline.lead import Lead


class Event(Struct, frozen=True):
    source: str
    fields: dict[str, Any]
    idempotency_key: str | None = None
    id: UUID = field(default_factory=new_id)
    received_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    is_stored: bool = False
    """By a hook, as pending. Whoever decides it then moves it on."""

    def digest(self, hash_key: bytes) -> str:
        """Keyed, so that it gives nothing away once the lead is erased. The order of the fields does not count."""
        return hmac.digest(hash_key, msgspec.json.encode(self.fields, order="sorted"), "sha256")[:16].hex()

    def time_of(self, lead: Lead) -> datetime:
        """When the lead says it happened. A date in the future could outrank every later opt-in."""
        return min(lead.occurred_at or self.received_at, self.received_at)


def add_event(transaction: Transaction, event: Event, state: Literal["decided", "updated"]) -> None:
    transaction.add(
        events,
        id=event.id,
        source=event.source,
        idempotency_key=event.idempotency_key,
        digest=event.digest(transaction.hash_key),
        state=state,
        received_at=event.received_at,
    )


async def earlier_answer(database: Database, event: Event) -> Decision | None:
    """The first decision on this event, if it has been here before."""
    by_key = {"source": event.source, "idempotency_key": event.idempotency_key}
    stored = select(events.c.digest, records.c.id).filter_by(**(by_key if event.idempotency_key else {"id": event.id}))
    found = (await database.run(stored.join_from(events, records))).first()
    if found is None:
        return None
    if found.digest != event.digest(database.hash_key):
        raise ConflictError("This Idempotency-Key was used for a lead with other fields. Give each lead its own key.")
    [first] = await log.entries(database, decisions.c.lead_id == found.id, decisions.c.supersedes.is_(None), limit=1)
    return first.decision
