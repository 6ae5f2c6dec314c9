"""The sources and sinks, with what failed on its way in or out."""

from collections.abc import Sequence
from uuid import UUID

from litestar import Router, get, post
from litestar.params import URLEncodedBody
from litestar.response import Redirect, Template
from msgspec import Struct

from app.connections.checks import Finding, check
from app.console.guards import OPS
from app.console.pages import done, note_reading, page
from app.console.wording import plural
from app.http.injection import Wired
from app.keys.guards import KeyedRequest
from app.sinks import service as deliveries
from app.sources import service as events
from app.wiring import Services

MOST_LISTED = 25


class Retry(Struct):
    id: UUID | None = None
    """Left out, all that have failed."""


@get()
async def list_connections(request: KeyedRequest, services: Wired) -> Template:
    return await _page(request, services)


@post("/check", guards=OPS)
async def check_connections(request: KeyedRequest, services: Wired) -> Template:
    return await _page(request, services, await check(services.connections, services.policies.active))


@post("/deliveries/retry", guards=OPS)
async def retry_deliveries(request: KeyedRequest, services: Wired, data: URLEncodedBody[Retry]) -> Redirect:
    if data.id:
        await deliveries.retry(services.database, data.id)
    count = 1 if data.id else await deliveries.retry_all(services.database)
    return done(request, f"{plural(count, 'delivery', 'deliveries')} will be sent again.", "/connections")


@post("/events/retry", guards=OPS)
async def retry_events(request: KeyedRequest, services: Wired, data: URLEncodedBody[Retry]) -> Redirect:
    if data.id:
        await events.retry(services.database, data.id)
    count = 1 if data.id else await events.retry_all(services.database)
    return done(request, f"{plural(count, 'event')} will be read again.", "/connections")


async def _page(request: KeyedRequest, services: Services, findings: Sequence[Finding] = ()) -> Template:
    database, connections = services.database, services.connections
    await note_reading(request)
    return page(
        "connections",
        sources={name: inlet.source.type for name, inlet in connections.sources.items()},
        sinks={name: sink.settings.type for name, sink in connections.sinks.items()},
        actions=connections.outbox.actions,
        findings={(finding.kind, finding.name): finding for finding in findings},
        dead=await deliveries.listed(database, None, MOST_LISTED, state="dead"),
        mismatched=await deliveries.listed(database, None, MOST_LISTED, state="mismatch"),
        pending=await deliveries.listed(database, None, MOST_LISTED, state="pending"),
        unreadable=await events.listed(database, None, MOST_LISTED, state="unreadable"),
    )


routes = [Router("/connections", route_handlers=[list_connections, check_connections, retry_deliveries, retry_events])]
