"""Makes one attempt at a delivery, logs it, and says when the next is due."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import UUID

import structlog
from pgqueuer import RetryRequested
from sqlalchemy import update

from app.audit import log
from app.connections.errors import GIVE_UP_AFTER, NotNowError, RemoteError
from app.connections.service import Connections
from app.crms.crm import Crm
from app.crms.write_back import WriteBack
from app.errors import ErasedError
from app.jobs.worker import back_off
from app.monitoring.metrics import stage
from app.people.records import person_of
from app.routing.service import Router
from app.sinks import service
from app.sinks.messages import send_in_order
from app.sinks.outcomes import Outcome
from app.sinks.service import Delivery
from app.store import tables
from app.store.database import Database, is_passing
from app.store.ids import new_id
from app.store.leases import BusyError, leased

LONGEST_ATTEMPT = 60
LONGEST_LOOK = timedelta(seconds=15)

logger = structlog.get_logger()


async def deliver(router: Router, connections: Connections, delivery_id: UUID) -> None:
    database = router.database
    delivery = await service.delivery(database, delivery_id)
    try:
        async with leased(database, f"{delivery.sink}:person:{await person_of(database, delivery.lead_id)}"):
            delivery = await service.delivery(database, delivery_id)  # Another worker may have had it meanwhile.
            wait = await _attempt(router, connections, delivery) if delivery.state == "pending" else None
    except BusyError:
        wait = _next_look(delivery)
    except NotNowError as error:
        wait = max(timedelta(seconds=error.wait), _next_look(delivery))
    if wait is not None:
        raise RetryRequested(wait)


def _next_look(delivery: Delivery) -> timedelta:
    """Whether its turn has come. One that has waited long asks seldom, since PgQueuer logs each look."""
    return min((datetime.now(UTC) - delivery.queued_at) / 4, LONGEST_LOOK)


async def _attempt(router: Router, connections: Connections, delivery: Delivery) -> timedelta | None:
    """Returns the wait for the next attempt, if there is to be one."""
    started, wait, status = datetime.now(UTC), None, None
    try:
        with stage("delivery"):
            outcome = await _send(router, connections, delivery)
    except RemoteError as error:
        status, outcome = error.status, Outcome("dead", str(error))
        if not error.is_final and started < delivery.queued_at + GIVE_UP_AFTER:
            outcome = Outcome("pending", str(error))
            wait = max(back_off(delivery.attempts + 1), timedelta(seconds=error.wait))
    await _log(router.database, delivery, started, outcome, status, wait)
    return wait


async def _send(router: Router, connections: Connections, delivery: Delivery) -> Outcome:
    sink = connections.sinks[delivery.sink]
    try:
        entry = await log.entry(router.database, delivery.decision_id)
        async with asyncio.timeout(LONGEST_ATTEMPT):
            if isinstance(sink, Crm):
                return await WriteBack(router, sink, entry).run()
            return await send_in_order(router.database, sink, delivery, entry)
    except ErasedError:
        return Outcome("skipped", log.ERASED)
    except TimeoutError:
        raise RemoteError(f"The attempt took more than {LONGEST_ATTEMPT:g} s.") from None
    except Exception as error:
        if isinstance(error, RemoteError | NotNowError | BusyError) or is_passing(error):
            raise
        # Left to the worker, it would stay pending for ever, and unseen.
        logger.exception("delivery.crashed", delivery=str(delivery.id))
        raise RemoteError(f"Leadgate failed on it ({type(error).__name__}). Its log has the cause.") from None


async def _log(
    database: Database,
    delivery: Delivery,
    started: datetime,
    outcome: Outcome,
    status: int | None,
    wait: timedelta | None,
) -> None:
    now = datetime.now(UTC)
    async with database.transaction() as transaction:
        moved = update(tables.deliveries).filter_by(id=delivery.id, state="pending")  # An erasure may have ended it.
        await transaction.run(moved.values(**outcome._asdict(), due_at=None if wait is None else now + wait))
        transaction.add(
            tables.delivery_attempts,
            id=new_id(started),
            delivery_id=delivery.id,
            attempted_at=started,
            milliseconds=round((now - started) / timedelta(milliseconds=1), 1),
            outcome="failed" if outcome.state == "pending" else outcome.state,
            status=status,
            reason=outcome.reason,
        )
    logger.info("delivery.attempted", delivery=str(delivery.id), sink=delivery.sink, state=outcome.state, status=status)
