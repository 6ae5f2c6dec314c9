"""Lets in only as many requests as can be answered, and ends those that take too long."""

import asyncio
from http import HTTPStatus
from typing import cast

import msgspec
from litestar.enums import ScopeType
from litestar.types import ASGIApp, Message, Receive, ReceiveMessage, Scope, Send

from app.monitoring.metrics import Refusal, count_refusal, in_progress

PROBES = ("/healthz", "/readyz", "/metrics")
MOST_BYTES = 64 * 1024 * 1024
"""Of the bodies in one lane. No source may take a larger one."""
BODY_SECONDS, BODY_RATE = 10.0, 500_000
"""A body has so many seconds to arrive, and one more for each BODY_RATE bytes that have."""
REPORTS, REPORT_SECONDS = 4, 3600.0
"""A report may read the whole log, and hold a connection meanwhile."""
_REPORTS = (
    "/v1/audit/",
    "/v1/reroute",
    "/v1/connections/check",
    "/console/policy/replay",
    "/console/connections/check",
)

_RETRY = "Send it again, with the same Idempotency-Key if it had one."
_DETAILS: dict[Refusal, str] = {
    "capacity": "Leadgate is answering as many requests as --capacity allows. This one was not read. Send it again.",
    "bodies": f"Leadgate is holding {MOST_BYTES >> 20} MB of other requests. This one was not read. Send it again.",
    "slow_body": "The body took too long to arrive, and was not read. Send it again.",
    "deadline": f"The request was not done in the time that --deadline allows, and may yet take effect. {_RETRY}",
    "stopping": f"Leadgate stopped before the request was done, and it may yet take effect. {_RETRY}",
}


class Lane:
    """The places for one kind of request, which a flood of another kind cannot take."""

    def __init__(self, path: str, places: int, seconds: float) -> None:
        self.path, self.free, self.seconds = path, places, seconds
        self.bytes = 0
        self.in_progress = in_progress(path)

    def refusal(self, scope: Scope) -> Refusal | None:
        if not self.free:
            return "capacity"
        # One that could never fit is let in, to be told that it is too large.
        if self.bytes and MOST_BYTES - self.bytes < _declared_size(scope) <= MOST_BYTES:
            return "bodies"
        return None


class Admission:
    """Comes before routing, so that a refusal costs next to nothing and reads no body."""

    def __init__(self, app: ASGIApp, capacity: int, deadline: float) -> None:
        self.app = app
        reports = Lane("/v1/audit", REPORTS, max(deadline, REPORT_SECONDS))
        self._lanes = (
            ("/v1/leads", Lane("/v1/leads", capacity, deadline)),
            ("/v1/hooks/", Lane("/v1/hooks/{source}", capacity, deadline)),
            (_REPORTS, reports),
            ("/console", Lane("/console", capacity, deadline)),
        )
        self._others = Lane("/", capacity, deadline)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != ScopeType.HTTP or scope["path"] in PROBES:
            return await self.app(scope, receive, send)
        lane = self._lane_of(scope["path"])
        if cause := lane.refusal(scope):
            scope["path_template"] = lane.path  # For the log and the metrics, since no route has been looked up.
            return await _refuse(send, cause)
        lane.free -= 1
        lane.in_progress.inc()
        try:
            return await _Visit(lane, receive, send).run(self.app, scope)
        finally:
            lane.free += 1
            lane.in_progress.dec()

    def _lane_of(self, path: str) -> Lane:
        for prefix, lane in self._lanes:
            if path.startswith(prefix):
                return lane
        return self._others


class _Visit:
    """A request that has a place. It stands between the application and the sender, and can answer in its stead."""

    def __init__(self, lane: Lane, receive: Receive, send: Send) -> None:
        self._lane, self._receive, self._send = lane, receive, send
        self._loop, self._task = asyncio.get_running_loop(), cast(asyncio.Task[None], asyncio.current_task())
        self._due = self._loop.time() + lane.seconds
        self._body_due = self._loop.time() + BODY_SECONDS
        self._timer = self._loop.call_later(min(lane.seconds, BODY_SECONDS), self._look)
        self._bytes = 0
        self._is_reading = self._has_answered = False
        self._ending: asyncio.Task[None] | None = None

    async def run(self, app: ASGIApp, scope: Scope) -> None:
        try:
            await app(scope, self.receive, self.send)
        except asyncio.CancelledError:
            if not self._ending:  # It is the server that will wait no longer.
                self._ending = self._loop.create_task(self._answer("stopping"))
        finally:
            self._timer.cancel()
            self._lane.bytes -= self._bytes
        if self._ending:
            await self._ending

    async def receive(self) -> ReceiveMessage:
        self._is_reading = True
        try:
            message = await self._receive()
        finally:
            self._is_reading = False
        if message["type"] == "http.request":
            size = len(message["body"])
            self._bytes += size
            self._lane.bytes += size
            self._body_due += size / BODY_RATE
            self._due = self._loop.time() + self._lane.seconds  # The time that a large body takes is not ours.
            if message["more_body"] and self._bytes < self._lane.bytes > MOST_BYTES:
                self._end("bodies")
                await self._loop.create_future()
        return message

    async def send(self, message: Message) -> None:
        if not self._ending:
            self._has_answered = True
            self._due = self._loop.time() + self._lane.seconds  # A long answer may go on as long as it is taken.
            await self._send(message)

    def _look(self) -> None:
        """One timer serves both limits, so a request that ends in time pays for no second."""
        now = self._loop.time()
        if self._is_reading and not self._has_answered and now >= self._body_due:
            self._end("slow_body")
        elif now >= self._due:
            self._end("deadline")
        else:
            self._timer = self._loop.call_later(min(self._due - now, 1), self._look)

    def _end(self, cause: Refusal) -> None:
        """Answers at once, since rolling back may hang as well. The place is kept until that is over."""
        self._timer.cancel()
        self._ending = self._loop.create_task(self._answer(cause))
        self._task.cancel()

    async def _answer(self, cause: Refusal) -> None:
        if self._has_answered:  # The server then drops the connection, which shows that the answer is not whole.
            count_refusal(cause)
        else:
            await _refuse(self._send, cause, (b"connection", b"close"))


async def _refuse(send: Send, cause: Refusal, *more_headers: tuple[bytes, bytes]) -> None:
    count_refusal(cause)
    status = HTTPStatus.REQUEST_TIMEOUT if cause == "slow_body" else HTTPStatus.SERVICE_UNAVAILABLE
    problem = {"status": status.value, "type": "about:blank", "title": status.phrase, "detail": _DETAILS[cause]}
    body = msgspec.json.encode(problem)
    headers = [
        (b"content-type", b"application/problem+json"),
        (b"content-length", b"%d" % len(body)),
        (b"retry-after", b"2"),
        *more_headers,
    ]
    await send({"type": "http.response.start", "status": status.value, "headers": headers})
    await send({"type": "http.response.body", "body": body, "more_body": False})


def _declared_size(scope: Scope) -> int:
    return next((int(value) for name, value in scope["headers"] if name == b"content-length"), 0)
