"""The way to one other service: within its rate limit, inside a time-out, and never by a redirect."""

import asyncio
import time
from math import ceil
from typing import Any, TypeVar

import httpx
import msgspec

from app.connections.errors import NotNowError, RemoteError
from models.remote import Shared
from models.remote.errors import AttemptError, asked_wait
from models.remote.rate_limit import RateLimit

T = TypeVar("T")

TIMEOUT = 20
PATIENCE = 5
"""Seconds for which the call that is next waits for its turn, before its job goes back to the queue."""
PAUSE = 10
"""Seconds of silence after a 429 that names no time."""
LARGEST_RESPONSE = 4_000_000


class Line:
    def __init__(self, name: str, per_second: float, client: httpx.AsyncClient, shared: Shared) -> None:
        self._client, self._shared = client, shared
        self._limit = RateLimit(name, per_second, shared)
        self._pause = f"pause:{name}"
        self._queue = asyncio.Lock()

    async def call(self, method: str, url: str, **request: Any) -> httpx.Response:
        """Returns any answer, whatever its status. Raises RemoteError if there is none, or NotNowError."""
        # In order of arrival. A delivery takes several calls, and would start over whenever one lost the scramble.
        async with self._queue:
            await self._take_turn()
        host = httpx.URL(url).host
        try:
            async with asyncio.timeout(TIMEOUT):
                response = await self._send(self._client.build_request(method, url, timeout=None, **request))
        except TimeoutError:
            raise RemoteError(f"{host} gave no answer in {TIMEOUT} s.") from None
        except httpx.HTTPError as error:
            raise RemoteError(f"{host} could not be reached, or broke off ({type(error).__name__}).") from None
        if response.status_code == 429:
            await self.pause(asked_wait(response.headers) or PAUSE)
        return response

    async def pause(self, seconds: float) -> None:
        """A limit is the account's, so all its calls wait and not only the one that met it."""
        await self._shared.put(self._pause, b"%f" % (time.time() + seconds), ceil(seconds))

    async def _take_turn(self) -> None:
        if (wait := float(await self._shared.get(self._pause) or 0) - time.time()) > 0:
            raise NotNowError("The service has asked for a pause.", wait)
        try:
            await self._limit.take_turn(PATIENCE)
        except AttemptError as error:
            raise NotNowError("It waits for room under the rate limit.", error.retry_after or 1) from None

    async def _send(self, request: httpx.Request) -> httpx.Response:
        request.headers["accept-encoding"] = "identity"  # So that the cap on what is read also caps what is held.
        response = await self._client.send(request, stream=True, follow_redirects=False)
        content = bytearray()
        try:
            async for chunk in response.aiter_raw():
                content += chunk
                if len(content) > LARGEST_RESPONSE:
                    raise RemoteError(f"{request.url.host} answered with more than {LARGEST_RESPONSE:,} bytes.")
        finally:
            await response.aclose()
        return httpx.Response(response.status_code, headers=response.headers, content=bytes(content), request=request)


def answer_of(response: httpx.Response, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        cause = f"{response.url.host} answered in an unknown form. Check url in the config file."
        raise RemoteError(cause, status=response.status_code) from None


def error_of(response: httpx.Response, kind: type[T]) -> T:
    """Empty for anything else, such as a proxy's error page."""
    try:
        return answer_of(response, kind)
    except RemoteError:
        return kind()
