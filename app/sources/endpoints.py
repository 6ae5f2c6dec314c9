"""/v1/hooks and /v1/events."""

from typing import Annotated, Any
from uuid import UUID

import structlog
from litestar import Request, Response, Router, get, post
from litestar.params import FromPath, FromQuery, QueryParameter

from app.audit.guards import READERS
from app.connections.service import Inlet
from app.errors import NotFoundError, RefusedError, TooLargeError
from app.http.docs import AS_SENT, answer, described
from app.http.injection import Wired
from app.http.queries import Cursor, Limit, refuse_unknown_filters
from app.keys.guards import OPS, count_request
from app.sources import inbox, service
from app.sources.hook import Acknowledgement, Hook
from app.sources.outcomes import EventState
from app.sources.service import LoggedEvent, WholeEvent
from app.store.pages import Page
from app.wiring import Services

_HOOK = described(
    AS_SENT,
    {
        "200": answer("Stored. The answer is what this sender expects.", "application/json", "text/xml", "text/html"),
        "303": answer("Stored. A browser that sent a form is led to the source's `redirect`.", "text/plain"),
        "4XX": answer(
            "Refused. Google Ads is told so in its own form.", "application/problem+json", "application/json"
        ),
    },
)
_HANDSHAKE = described(answers={"200": answer("The sender's challenge.", "text/plain")})

log = structlog.get_logger()


@post("/{source:str}", status_code=200, summary="Take a webhook", operation_class=_HOOK, request_max_body_size=None)
async def take_hook(request: Request[Any, Any, Any], services: Wired, source: FromPath[str]) -> Response[bytes]:
    """Verifies, stores and acknowledges as that sender expects. A job then decides."""
    inlet = _inlet(services, source)
    hook = Hook(request.headers, url=_address(request), query=request.query_params)
    try:
        inlet.source.admit(hook)
        hook = hook._replace(body=await _body(request, inlet.source.max_bytes))
        inlet.source.verify(hook)
        if inlet.source.RETRIES_A_429:
            await count_request(services.rate_limit, "source", source, inlet.source.rate_limit)
        arrived = inbox.arrivals(inlet.source, hook)
    except RefusedError as error:
        log.info("hook.refused", source=source, status=error.status)
        return _response(inlet.source.refuse(error))
    new = await inbox.store(services.database, source, arrived)
    log.info("hook.stored", source=source, events=len(arrived), new=new)
    return _response(inlet.source.acknowledge(hook))


@get("/{source:str}", summary="Answer a sender's handshake", operation_class=_HANDSHAKE)
async def shake_hands(request: Request[Any, Any, Any], services: Wired, source: FromPath[str]) -> Response[bytes]:
    """Meta asks this once, when the address is entered."""
    return _response(_inlet(services, source).source.handshake(request.query_params))


@get(guards=READERS, summary="List events", before_request=refuse_unknown_filters)
async def list_events(
    services: Wired,
    in_state: Annotated[EventState | None, QueryParameter(name="state")] = None,
    source: FromQuery[str | None] = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[LoggedEvent]:
    """Newest first."""
    return await service.listed(services.database, cursor, limit, state=in_state, source=source)


@get("/{event_id:uuid}", guards=READERS, summary="Read an event with its body")
async def read_event(services: Wired, event_id: FromPath[UUID]) -> WholeEvent:
    return await service.whole(services.database, event_id)


@post("/{event_id:uuid}/retry", guards=OPS, status_code=200, summary="Run an unreadable event again")
async def retry_event(services: Wired, event_id: FromPath[UUID]) -> WholeEvent:
    return await service.retry(services.database, event_id)


def _inlet(services: Services, name: str) -> Inlet:
    """Anyone may ask here, so the error names no other source."""
    if name not in services.connections.sources:
        raise NotFoundError("There is no such source. Its name is its key under sources: in the --config file.")
    return services.connections.sources[name]


def _address(request: Request[Any, Any, Any]) -> str:
    """As the sender wrote it, escapes and all."""
    scope = request.scope
    target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
    return f"{scope['scheme']}://{request.headers.get('host', '')}{target.decode('latin-1')}"


async def _body(request: Request[Any, Any, Any], largest: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > largest:
            raise TooLargeError(f"The body is over this source's limit of {largest:,} bytes. max_bytes sets it.")
    return bytes(body)


def _response(answer: Acknowledgement) -> Response[bytes]:
    headers = {"x-content-type-options": "nosniff", **answer.headers}
    return Response(answer.content, media_type=answer.media_type, status_code=answer.status, headers=headers)


_hooks = Router("/hooks", route_handlers=[take_hook, shake_hands], security=[{}])
_events = Router("/events", route_handlers=[list_events, read_event, retry_event])
routes = Router("/v1", route_handlers=[_hooks, _events], tags=["connections"])
