"""Why an attempt failed, and what follows from that."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from httpx import Headers

RETRIES = 2
LONGEST_WAIT = 3600.0

_OF_THE_REQUEST = {
    400: "refused the request as malformed, too long or for an unknown model",
    413: "refused the request as too large",
    422: "refused the request as invalid or too long",
}
_OF_THE_VENDOR = {
    401: "does not know the key",
    402: "wants credit",
    403: "refused the key",
    404: "has no such address or model",
    429: "is limiting requests",
    501: "does not support this kind of request",
    529: "is overloaded",
}


class AttemptError(Exception):
    """`cause` completes a sentence that starts with the vendor's host."""

    def __init__(self, cause: str, *, retries: int = 0, outage: bool = False, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retries = retries
        self.outage = outage
        """Any other lead would fail too. Only this counts towards the breaker, so that odd leads cannot open it."""
        self.retry_after = retry_after


class TooSoonError(AttemptError):
    """Our own rate limit held the attempt back, which says nothing of the vendor."""


def status_error(status: int, headers: Headers) -> AttemptError:
    """The rules that the vendors' own clients have in common."""
    if status in _OF_THE_REQUEST:
        return AttemptError(f"{_OF_THE_REQUEST[status]} (HTTP {status})")
    if 300 <= status < 400:
        return AttemptError(f"answered with a redirect, which is never followed (HTTP {status})", outage=True)
    passing = status in (408, 409, 429) or (status >= 500 and status != 501)
    if (advice := headers.get("x-should-retry")) in ("true", "false"):
        passing = advice == "true"
    cause = f"{_OF_THE_VENDOR.get(status, 'failed')} (HTTP {status})"
    return AttemptError(cause, retries=RETRIES if passing else 0, outage=True, retry_after=asked_wait(headers))


def asked_wait(headers: Headers) -> float | None:
    """The seconds for which an answer asks us to stay away."""
    for header, read in (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()),
    ):
        with suppress(KeyError, ValueError, TypeError, OverflowError):
            if (seconds := float(read(headers[header]))) >= 0:
                return min(seconds, LONGEST_WAIT)
    return None
