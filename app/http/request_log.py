"""Gives each request an id, and logs a line for it."""

import re
import time
from uuid import uuid4

import structlog
from litestar.datastructures import Headers, MutableScopeHeaders
from litestar.enums import ScopeType
from litestar.types import ASGIApp, Message, Receive, Scope, Send

_PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_PROBES = ("/healthz", "/readyz", "/metrics")

log = structlog.get_logger()


class RequestLog:
    """Wraps the whole application, since Litestar's middleware never sees a request that matches no route."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != ScopeType.HTTP:
            return await self.app(scope, receive, send)
        given = Headers(scope["headers"]).get("x-request-id", "")
        request_id = given if _PLAIN_ID.fullmatch(given) else uuid4().hex
        started, status = time.perf_counter(), None

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableScopeHeaders.from_message(message)["x-request-id"] = request_id
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            await self.app(scope, receive, send_with_id)
            # The route's pattern, since a path or a query can hold an address.
            if (route := scope.get("path_template")) not in _PROBES:
                took = round((time.perf_counter() - started) * 1000, 1)
                log.info("request", method=scope.get("method"), route=route, status=status, ms=took)
        return None
