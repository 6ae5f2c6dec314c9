"""Accounts for every event that was received: it is in one state, and all else that is stored agrees."""

from datetime import datetime
from typing import Annotated, get_args
from uuid import UUID

from msgspec import Meta, Struct
from sqlalchemy import LargeBinary, Select, Text, Uuid, case, cast, column, func, literal, null, select, table

from app.sources.outcomes import EventState
from app.store.database import Database
from app.store.ids import in_period
from app.store.tables import decisions, event_bodies, events, records

MOST_LISTED = 1000
_JOBS = table("pgqueuer", column("payload", LargeBinary), column("status"))
_IS_FIRST = decisions.c.supersedes.is_(None)


class Discrepancy(Struct):
    event_id: UUID | None
    decision_id: UUID | None
    problem: str


class Reconciliation(Struct):
    balanced: bool
    received: int
    sources: Annotated[dict[str, dict[EventState, int]], Meta(description="Each source's events, by state.")]
    discrepancies: Annotated[list[Discrepancy], Meta(description="At most 1,000 of events, and of decisions.")]


async def reconcile(database: Database, since: datetime | None, until: datetime | None) -> Reconciliation:
    received = in_period(events.c.id, since, until)
    counted = select(events.c.source, events.c.state, func.count()).where(*received).group_by("source", "state")
    checks = _events_astray(since, until), _decisions_astray(since, until)
    sources: dict[str, dict[EventState, int]] = {}
    async with database.snapshot() as snapshot:
        for source, state, count in await snapshot.run(counted.order_by("source")):
            sources.setdefault(source, dict.fromkeys(get_args(EventState), 0))[state] = count
        found = [Discrepancy(*row) for check in checks for row in await snapshot.run(check.limit(MOST_LISTED))]
    return Reconciliation(not found, sum(sum(states.values()) for states in sources.values()), sources, found)


def _events_astray(since: datetime | None, until: datetime | None) -> Select[UUID, UUID | None, str]:
    firsts = select(records.c.event_id, func.count().label("made")).join(decisions, decisions.c.lead_id == records.c.id)
    led_to = firsts.where(_IS_FIRST, *in_period(records.c.event_id, since, until)).group_by("event_id").subquery()
    made, state = func.coalesce(led_to.c.made, 0), events.c.state
    queued = select(_JOBS.c.payload).where(cast(_JOBS.c.status, Text).in_(("queued", "picked")))
    has_job, has_body = func.uuid_send(events.c.id).in_(queued), events.c.id.in_(select(event_bodies.c.event_id))
    problem = case(
        ((state == "decided") & (made == 0), "It is decided, but has no decision."),
        ((state == "decided") & (made > 1), "It was decided more than once."),
        ((state != "decided") & (made > 0), "It has a decision, but is not marked as decided."),
        ((state == "pending") & ~has_job, "It is pending, but no job will take it up."),
        ((state == "pending") & ~has_body, "It is pending, but its body is gone."),
    )
    astray = select(events.c.id, cast(null(), Uuid), problem).outerjoin(led_to, led_to.c.event_id == events.c.id)
    return astray.where(problem.is_not(None), *in_period(events.c.id, since, until)).order_by(events.c.id)


def _decisions_astray(since: datetime | None, until: datetime | None) -> Select[UUID | None, UUID, str]:
    its_event = select(events.c.id).join(records).where(records.c.id == decisions.c.lead_id)
    astray = select(cast(null(), Uuid), decisions.c.id, literal("No event led to this decision."))
    astray = astray.where(_IS_FIRST, ~its_event.exists(), *in_period(decisions.c.id, since, until))
    return astray.order_by(decisions.c.id)
