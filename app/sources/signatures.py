"""The checks of which the vendors' signatures are made."""

import hmac
import json
from collections.abc import Iterator
from contextlib import suppress
from time import time

from app.errors import UnauthorisedError

TOLERANCE = 300


def mac(secret: str, *parts: str | bytes) -> bytes:
    return hmac.digest(secret.encode(), b"".join(map(_raw, parts)), "sha256")


def matches(given: object, expected: str | bytes) -> bool:
    return isinstance(given, str) and hmac.compare_digest(_raw(given), _raw(expected))


def require(is_proven: bool, proof: str, setting: str = "secret") -> None:
    if not is_proven:
        raise UnauthorisedError(f"{proof} is missing or wrong. The sender and the source need the same {setting}.")


def require_fresh(milliseconds: str) -> None:
    is_time = milliseconds.isdecimal() and len(milliseconds) < 16
    if not is_time or abs(time() - int(milliseconds) / 1000) > TOLERANCE:
        raise UnauthorisedError(
            f"The time stamp is over {TOLERANCE // 60} minutes off. Check the clocks of both sides."
        )


def spellings(body: bytes) -> Iterator[bytes]:
    """Some senders may sign the JSON as JavaScript prints it, and not the bytes that they send."""
    yield body
    with suppress(ValueError, RecursionError):
        yield json.dumps(json.loads(body), ensure_ascii=False, separators=(",", ":")).encode()


def _raw(part: str | bytes) -> bytes:
    return part.encode(errors="surrogatepass") if isinstance(part, str) else part
