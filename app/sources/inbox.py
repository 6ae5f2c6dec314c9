"""Stores a request's events, each once, with a job for each that is to be decided."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import text

from app.errors import TooLargeError
from app.jobs import queue
from app.routing.events import Event
from app.sources.hook import Hook, Item
from app.sources.outcomes import EventState
from app.sources.scrubbing import scrubbed
from app.sources.source import Source
from app.store.database import Database
from app.store.ids import new_id
from pipeline.lead import UnreadableLeadError
from pipeline.normalising.text import words

MOST_EVENTS = 1000
REPEAT_WINDOW = timedelta(days=3)
"""For so long, a body without an id that comes again is a retry. No sender retries for longer."""
_COUNTERS = {"attempt", "attempts", "attemptnumber", "attemptcount", "retry", "retries", "retrycount"}

# In the order of their keys, or two requests that overlap could each wait for the other.
_STORE = text("""
    WITH arrived AS (
        SELECT * FROM json_to_recordset(CAST(CAST(:events AS text) AS json)) AS arrived
            (id uuid, key text, earlier_key text, digest text, state text, reason text, body text)
    ), new AS (
        INSERT INTO events (id, source, idempotency_key, digest, state, reason, received_at)
        SELECT id, :source, key, digest, state, reason, :now FROM arrived
        WHERE NOT EXISTS (
            SELECT FROM events
            WHERE source = :source AND idempotency_key = earlier_key AND received_at > :window_start
        )
        ORDER BY key
        ON CONFLICT (source, idempotency_key) WHERE idempotency_key IS NOT NULL DO NOTHING
        RETURNING id, state
    ), bodies AS (
        INSERT INTO event_bodies (event_id, body) SELECT id, CAST(body AS json) FROM arrived JOIN new USING (id)
    )
    SELECT id, state FROM new ORDER BY id
""")


class Arrival(NamedTuple):
    """An item as it is stored."""

    body: Any
    key: object
    state: EventState
    reason: str | None


def arrivals(source: Source, hook: Hook) -> list[Arrival]:
    items = list(islice(source.split(hook), MOST_EVENTS + 1))
    if len(items) > MOST_EVENTS:
        raise TooLargeError(f"The request has more than {MOST_EVENTS:,} events. Send them in smaller batches.")
    return [_arrival(item, source.secrets) for item in items]


async def store(database: Database, source: str, arrived: list[Arrival]) -> int:
    """Returns, once they are committed, how many were new."""
    now = datetime.now(UTC)
    rows = msgspec.json.encode(list(_rows(source, arrived, now, database.hash_key))).decode()
    async with database.transaction() as transaction:
        stored = await transaction.run(_STORE, events=rows, source=source, now=now, window_start=now - REPEAT_WINDOW)
        new = stored.all()
        await queue.enqueue(transaction, [(queue.receive(source), row.id) for row in new if row.state == "pending"])
    return len(new)


def _arrival(item: Item, secrets: list[str]) -> Arrival:
    try:
        body = scrubbed(item.body, secrets)
    except UnreadableLeadError as error:
        return Arrival(None, None, "unreadable", str(error))
    # An id is the same whether it comes as a number or as text.
    key = None if item.key in (None, "") else ascii(str(item.key))
    return Arrival(body, key, "ignored" if item.ignored else "pending", item.ignored)


def _rows(source: str, arrived: list[Arrival], now: datetime, hash_key: bytes) -> Iterator[dict[str, Any]]:
    """Keys are keyed hashes, since a sender's id may be an address."""
    period = int(now.timestamp() // REPEAT_WINDOW.total_seconds())
    for place, (body, key, state, reason) in enumerate(arrived):
        digest = Event(source, {"body": _uncounted(body)}).digest(hash_key)
        keys = {"key": f"body:{digest}:{period}", "earlier_key": f"body:{digest}:{period - 1}"}
        if key is not None:
            keys = {"key": f"id:{Event(source, {'id': key}).digest(hash_key)}"}
        elif state != "pending":
            keys = {}  # Whoever presses a test button twice expects to see two events.
        event_id = new_id(now + timedelta(microseconds=place))  # So the jobs start in the order of the batch.
        stored = msgspec.json.encode(body).decode()
        yield {"id": event_id, "digest": digest, "state": state, "reason": reason, "body": stored} | keys


def _uncounted(body: Any) -> Any:
    if not isinstance(body, dict):
        return body
    return {name: value for name, value in body.items() if "".join(words(name)) not in _COUNTERS}
