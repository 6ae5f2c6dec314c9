"""One way to call every vendor: through the breaker and the rate limit, with retries, inside the time-out."""

import asyncio
import time
from collections.abc import Callable
from hashlib import sha256
from typing import TypeVar

import httpx
import msgspec
import stamina
from msgspec.structs import replace

from models.remote.breaker import Breaker
from models.remote.calls import Call, CallError
from models.remote.connection import Connection, Json
from models.remote.errors import RETRIES, AttemptError, TooSoonError
from models.remote.rate_limit import RateLimit
from models.remote.shared import Shared
from pipeline.normalising.text import one_line

T = TypeVar("T")

LARGEST_RESPONSE = 1_000_000
LONGEST_NAME = 128


class Endpoint:
    def __init__(self, settings: Connection, client: httpx.AsyncClient, shared: Shared) -> None:
        self.settings = settings
        self.client = client
        self.breaker = Breaker()
        # A vendor counts by key, so two deciders on one key and address share a limit.
        account = sha256(f"{settings.address()} {settings.key}".encode()).hexdigest()[:16]
        self.limit = RateLimit(account, settings.terms.requests_per_second, shared)

    async def call(
        self, body: bytes, sent: tuple[str, ...], read: Callable[[Json], T], *, retries: int
    ) -> tuple[T, Call]:
        """Posts the body and hands the answer to `read`, which may raise AttemptError. Raises CallError."""
        exchange = _Exchange(self, body, sent)
        if not self.breaker.admits():
            paused = AttemptError("was not called, since it keeps failing", retries=1, retry_after=self.breaker.wait)
            raise exchange.failure(paused)
        try:
            result = read(await exchange.answer(retries))
        except AttemptError as error:
            if error.outage:
                self.breaker.failed()
            elif exchange.has_left:
                self.breaker.succeeded()
            raise exchange.failure(error) from None
        self.breaker.succeeded()
        return result, exchange.record()


class _Exchange:
    """The attempts of one call, and what is known so far for its record."""

    def __init__(self, endpoint: Endpoint, body: bytes, sent: tuple[str, ...]) -> None:
        self._endpoint = endpoint
        self._settings = endpoint.settings
        self._body = body
        self._sent = sent
        self._started = time.monotonic()
        self._queued = 0.0
        self._attempts = 0
        self._last_fault: AttemptError | None = None
        self._call = Call(host=self._settings.host, model=self._settings.model)
        self.has_left = False

    def record(self) -> Call:
        milliseconds = round(1000 * (time.monotonic() - self._started - self._queued), 1)
        return replace(self._call, sent=self._sent if self.has_left else (), milliseconds=milliseconds)

    def failure(self, error: AttemptError) -> CallError:
        return CallError(
            f"{self._call.host} {error}.",
            self.record(),
            has_left=self.has_left,
            too_soon=isinstance(error, TooSoonError),
            may_pass=error.retries > 0,
            retry_after=error.retry_after,
        )

    async def answer(self, retries: int) -> Json:
        retrying = stamina.AsyncRetryingCaller(attempts=1 + retries, timeout=None, wait_initial=0.1, wait_jitter=0.1)
        try:
            async with asyncio.timeout(self._settings.timeout):
                return await retrying(self._backoff, self._attempt)
        except TooSoonError as error:
            # A retry that is held back must not hide why the attempt before it failed.
            raise self._last_fault or error from None
        except TimeoutError:
            raise AttemptError(f"gave no answer in {self._settings.timeout:g} s", retries=1, outage=True) from None

    @property
    def _patience(self) -> float:
        """The longest wait that leaves the vendor as much time again to answer in."""
        return (self._started + self._settings.timeout - time.monotonic()) / 2

    def _backoff(self, error: BaseException) -> bool | float:
        if not isinstance(error, AttemptError) or isinstance(error, TooSoonError) or self._attempts > error.retries:
            return False
        self._last_fault = error
        if error.retry_after is None:
            return True
        return error.retry_after if error.retry_after <= self._patience else False

    async def _attempt(self) -> Json:
        self._attempts += 1
        arrived = time.monotonic()
        await self._endpoint.limit.take_turn(self._patience)
        self._queued += time.monotonic() - arrived
        had_left, self.has_left = self.has_left, True
        try:
            response, content = await self._post()
        except (httpx.ConnectError, httpx.ProxyError):
            self.has_left = had_left
            raise AttemptError("could not be reached", retries=RETRIES, outage=True) from None
        except httpx.HTTPError as error:
            raise AttemptError(f"broke off ({type(error).__name__})", retries=RETRIES, outage=True) from None
        ids = (_name(response.headers.get(header)) for header in self._settings.REQUEST_ID_HEADERS)
        self._call = replace(self._call, request_id=next(filter(None, ids), None))
        answer = self._settings.opened(response.status_code, response.headers, json_object(content))
        self._note_usage(answer)
        return answer

    async def _post(self) -> tuple[httpx.Response, bytes]:
        # Uncompressed, so that the cap on what is read also caps what is held.
        headers = self._settings.headers() | {"content-type": "application/json", "accept-encoding": "identity"}
        async with self._endpoint.client.stream(
            "POST", self._settings.address(), content=self._body, headers=headers, timeout=None, follow_redirects=False
        ) as response:
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > LARGEST_RESPONSE:
                    raise AttemptError(f"answered with more than {LARGEST_RESPONSE:,} bytes", outage=True)
        return response, bytes(content)

    def _note_usage(self, answer: Json) -> None:
        """Before the answer is judged, since a refusal is billed too."""
        terms, usage = self._settings.terms, answer.get("usage")
        read = _tokens(usage, "input_tokens") or _tokens(usage, "prompt_tokens")
        written = _tokens(usage, "output_tokens") or _tokens(usage, "completion_tokens")
        self._call = replace(
            self._call,
            model=_name(answer.get("model")) or self._settings.model,
            input_tokens=read,
            output_tokens=written,
            cost=(read * terms.input_price + written * terms.output_price) / 1e6,
        )


def json_object(content: bytes | str) -> Json:
    """Empty for anything else, such as a proxy's error page."""
    try:
        return msgspec.json.decode(content, type=Json)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def _name(value: object) -> str:
    return one_line(value[:LONGEST_NAME]) if isinstance(value, str) else ""


def _tokens(usage: object, name: str) -> int:
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if type(count) is int and 0 <= count < 2**31 else 0
