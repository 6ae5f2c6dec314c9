"""What arrived, and telling a retry from news."""

import hmac
import re
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import UUID

import msgspec
from msgspec import Struct, field
from sqlalchemy import Select, select, update

from app.audit import log
from app.audit.decision import Decision
from app.errors import ConflictError
from app.store.database import Database
from app.store.ids import new_id
from app.store.tables import decisions, events, records
from app.store.transaction import Transaction
from pipeline.lead import Lead

_HASHED = re.compile(r"(id|body|row|import|erased):[0-9a-f]{32}(:[0-9]+)?")
"""The keys that Leadgate makes itself."""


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
    """The first decision on this event, if it has been here before. A retry brings no erased person back."""
    stored = select(events.c.digest, records.c.id).join_from(events, records)
    if key := event.idempotency_key:
        spellings = key, _hidden(database.hash_key, key)
        stored = stored.where(events.c.source == event.source, events.c.idempotency_key.in_(spellings))
    else:
        stored = stored.where(events.c.id == event.id)
    found = (await database.run(stored)).first()
    if found is None:
        return None
    if found.digest != event.digest(database.hash_key):
        raise ConflictError("This Idempotency-Key was used for a lead with other fields. Give each lead its own key.")
    first = select(decisions.c.id).filter_by(lead_id=found.id, supersedes=None)
    return (await log.find(database, (await database.run(first)).scalar_one())).decision


async def hide_keys(transaction: Transaction, event_ids: Select[UUID]) -> None:
    """A sender may have put an address into its Idempotency-Key. A keyed hash tells a retry just as well."""
    keyed = select(events.c.id, events.c.idempotency_key).where(events.c.id.in_(event_ids))
    for event_id, key in (await transaction.run(keyed)).all():
        if key and not _HASHED.fullmatch(key):
            hidden = _hidden(transaction.hash_key, key)
            await transaction.run(update(events).filter_by(id=event_id).values(idempotency_key=hidden))


def _hidden(hash_key: bytes, key: str) -> str:
    return f"erased:{hmac.digest(hash_key, key.encode(), 'sha256')[:16].hex()}"
