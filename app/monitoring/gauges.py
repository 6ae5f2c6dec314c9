"""Gauges that are read from PostgreSQL, and so are the same at every replica.

No query reads the whole log: each costs as much as there is waiting, or as today has brought.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import text

from app.connections.service import Connections
from app.store.database import Database
from app.store.ids import first_id_at

_JOB_STATES = ("due", "running", "later", "failed")
_JOBS = text("""
    SELECT entrypoint,
        CASE WHEN status = 'picked' THEN 'running' WHEN status <> 'queued' THEN 'failed'
            WHEN execute_after > now() THEN 'later' ELSE 'due' END,
        count(*), CAST(extract(epoch FROM now() - min(execute_after)) AS float8)
    FROM pgqueuer GROUP BY 1, 2
""")
_AGE_OF = "coalesce((SELECT CAST(extract(epoch FROM now() - decided_at) AS float8) FROM decisions WHERE id = ({})), 0)"
_FIRST_HELD = "SELECT decision_id FROM leads WHERE held ORDER BY decision_id LIMIT 1"
_FIRST_UNSEALED = "SELECT CAST(min(row_id) AS uuid) FROM unsealed WHERE table_name = 'decisions'"
_WAITING = text(f"""
    SELECT (SELECT count(*) FROM leads WHERE held) AS held, {_AGE_OF.format(_FIRST_HELD)} AS held_age,
        (SELECT count(*) FROM unsealed) AS unsealed, {_AGE_OF.format(_FIRST_UNSEALED)} AS unsealed_age,
        coalesce((SELECT calls FROM llm_days WHERE day = :today), 0) AS llm_calls
""")
_PURPOSES = ("decider", "shadow", "escalation", "brief")
_SPEND = text("SELECT purpose, sum(cost) FROM calls WHERE id >= :first GROUP BY purpose")
# Written for the index events_by_source. Given `=`, the planner may walk back through every event for a silent source.
_LAST_EVENTS = text("""
    SELECT name, (
        SELECT CAST(extract(epoch FROM received_at) AS float8) FROM events
        WHERE source BETWEEN name AND name AND source <> 'api' ORDER BY source DESC, id DESC LIMIT 1
    ) FROM unnest(CAST(:sources AS text[])) AS name
""")
_EVENT_STATES = ("pending", "unreadable")
_EVENTS = text("SELECT source, state, count(*) FROM events WHERE state IN ('pending', 'unreadable') GROUP BY 1, 2")
_DELIVERY_STATES = ("pending", "mismatch", "dead")
_DELIVERIES = text("""
    SELECT sink, state, count(*), CAST(extract(epoch FROM now() - min(queued_at)) AS float8)
    FROM deliveries WHERE state IN ('pending', 'mismatch', 'dead') GROUP BY 1, 2
""")


async def read_gauges(database: Database, connections: Connections, jobs: Collection[str]) -> list[GaugeMetricFamily]:
    return [
        *await _of_jobs(database, jobs),
        *await _of_the_log(database),
        *await _of_connections(database, connections),
    ]


def gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"leadgate_{name}", meaning, value)


async def _of_jobs(database: Database, jobs: Collection[str]) -> list[GaugeMetricFamily]:
    rows = (await database.run(_JOBS)).all()
    counts, ages = _counts(jobs, _JOB_STATES, rows), _ages(jobs, "due", rows)
    # Prometheus keeps the label `job` for itself.
    return [
        _labelled("jobs", "Jobs in the queue.", ("kind", "state"), counts),
        _labelled("job_age_seconds", "How long the oldest due job has waited for a worker.", ("kind",), ages),
    ]


async def _of_the_log(database: Database) -> list[GaugeMetricFamily]:
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    held, held_age, unsealed, unsealed_age, llm_calls = (await database.run(_WAITING, today=midnight.date())).one()
    spend = {(purpose,): 0 for purpose in _PURPOSES}
    spend |= {(purpose,): cost for purpose, cost in await database.run(_SPEND, first=first_id_at(midnight))}
    return [
        gauge("review_queue", "Leads that wait for a reviewer.", held),
        gauge("review_age_seconds", "How long the oldest of them has waited.", held_age),
        gauge("unsealed_rows", "Rows of the log that are not in the hash chain yet.", unsealed),
        gauge("unsealed_age_seconds", "The age of the oldest decision among them.", unsealed_age),
        gauge("llm_calls_today", "LLM calls since midnight, UTC.", llm_calls),
        _labelled("spend_today_dollars", "The cost of remote models since midnight, UTC.", ("purpose",), spend),
    ]


async def _of_connections(database: Database, connections: Connections) -> list[GaugeMetricFamily]:
    sources, sinks = list(connections.sources), list(connections.sinks)
    heard = {(source,): at or 0 for source, at in await database.run(_LAST_EVENTS, sources=sources)}
    events = _counts(sources, _EVENT_STATES, await database.run(_EVENTS))
    rows = (await database.run(_DELIVERIES)).all()
    deliveries, ages = _counts(sinks, _DELIVERY_STATES, rows), _ages(sinks, "pending", rows)
    return [
        _labelled("source_last_event_timestamp_seconds", "When a source last sent an event.", ("source",), heard),
        _labelled("events", "Events without an outcome.", ("source", "state"), events),
        _labelled("deliveries", "Deliveries that have not gone through.", ("sink", "state"), deliveries),
        _labelled("delivery_age_seconds", "The age of the oldest pending delivery.", ("sink",), ages),
    ]


def _counts(names: Iterable[str], states: Collection[str], rows: Iterable[Any]) -> dict[tuple[str, str], int]:
    zeros = {(name, state): 0 for name in names for state in states}
    return zeros | {(name, state): count for name, state, count, *_ in rows}


def _ages(names: Iterable[str], in_state: str, rows: Iterable[Any]) -> dict[tuple[str], float]:
    return {(name,): 0 for name in names} | {(name,): age for name, state, _, age in rows if state == in_state}


def _labelled(name: str, meaning: str, labels: tuple[str, ...], values: Mapping[Any, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"leadgate_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family
