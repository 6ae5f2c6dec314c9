"""Gives each request an id, logs a line for it, and counts it."""

import re
import secrets
import time

import structlog
from litestar.enums import ScopeType
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from app.http.admission import PROBES
from app.monitoring.metrics import count_answer

_PLAIN_ID = re.compile(rb"[A-Za-z0-9_-]{1,64}")

log = structlog.get_logger()


class RequestLog:
    """Wraps the whole application, since Litestar's middleware never sees a request that matches no route."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != ScopeType.HTTP:
            return await self.app(scope, receive, send)
        request_id, started, status = _id_of(scope), time.perf_counter(), 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        structlog.contextvars.bind_contextvars(request_id=request_id)  # It ends with the request's own task.
        try:
            return await self.app(scope, receive, send_with_id)
        finally:
            # The route's pattern, since a path or a query can hold an address.
            method, route, took = str(scope.get("method")), scope.get("path_template"), time.perf_counter() - started
            if route:
                count_answer(method, route, status, took)
            if route not in PROBES:
                log.info("request", method=method, route=route, status=status, ms=round(took * 1000, 1))


def _id_of(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _PLAIN_ID.fullmatch(value):
            return value.decode()
    return secrets.token_hex(16)
