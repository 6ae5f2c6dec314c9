"""A request to /v1/hooks, the events in it, and the answer to it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from app.http.bodies import decoded


class Hook(NamedTuple):
    headers: Mapping[str, str]
    body: bytes = b""
    method: str = "POST"
    url: str = ""
    query: Mapping[str, str] = {}

    def header(self, name: str) -> str:
        return self.headers.get(name, "")

    def decoded(self) -> Any:
        return decoded(self.headers, self.body)


class Item(NamedTuple):
    """One event of a request."""

    body: Any
    key: object = None
    """What the sender's retries have in common. Without one, the body itself has to tell."""
    ignored: str | None = None
    """Why it is no lead. It quotes nothing that was sent."""


class Acknowledgement(NamedTuple):
    content: bytes = b"{}"
    media_type: str = "application/json"
    status: int = 200
    """Several senders retry on any other success."""
    headers: Mapping[str, str] = {}


class IgnoredError(Exception):
    """An event has turned out to be no lead. The message quotes nothing that was sent."""


TEST = "It is a test."
OTHER_KIND = "It is a kind of event that brings no lead."
