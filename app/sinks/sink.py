"""The settings that every sink has, and the sinks that take a decision as a message."""

from typing import Annotated, ClassVar, get_args
from uuid import UUID

from msgspec import Meta

from app.audit.decision import Entry
from app.connections.line import Line
from app.connections.settings import Connection, check_address
from pipeline.verdict import Action

Rate = Annotated[float, Meta(ge=0, le=10_000)]


class Sink(Connection, frozen=True, kw_only=True):
    url: str
    actions: frozenset[Action] = frozenset(get_args(Action))
    requests_per_second: Rate = 0

    def __post_init__(self) -> None:
        check_address("url", self.url)


class MessageSink(Sink, frozen=True, kw_only=True):
    SENDS_HISTORY: ClassVar[bool] = True
    """Whether a decision is still sent once another has superseded it."""

    async def send(self, line: Line, delivery_id: UUID, entry: Entry) -> None:
        """Raises RemoteError or NotNowError."""
        raise NotImplementedError

    async def problems(self, line: Line) -> list[str] | None:
        """None if only a real message would tell."""
        return None
