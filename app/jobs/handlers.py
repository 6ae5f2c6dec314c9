"""Every kind of job, and the function that does it."""

from contextlib import suppress
from functools import partial
from uuid import UUID

from app.connections.service import Connections
from app.deciders.jobs import shadow
from app.errors import ErasedError
from app.jobs import queue
from app.jobs.worker import Handler
from app.llm.jobs import escalate, write_brief
from app.people import follow_ups
from app.routing.jobs import read_again
from app.routing.service import Router
from app.sinks.jobs import deliver
from app.sources.jobs import receive

JOBS = follow_ups.JOBS | {
    queue.READ_AGAIN: read_again,
    queue.ESCALATE: escalate,
    queue.BRIEF: write_brief,
    queue.SHADOW: shadow,
}


def handlers_for(router: Router, connections: Connections) -> dict[str, Handler]:
    handlers: dict[str, Handler] = {name: partial(_unless_erased, partial(job, router)) for name, job in JOBS.items()}
    handlers |= {queue.receive(name): partial(receive, router, connections) for name in connections.sources}
    return handlers | {queue.deliver(name): partial(deliver, router, connections) for name in router.outbox.actions}


async def _unless_erased(job: Handler, decision_id: UUID) -> None:
    with suppress(ErasedError):
        await job(decision_id)
