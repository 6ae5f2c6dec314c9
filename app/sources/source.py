"""What a vendor's module says: how to verify, split, identify, map and acknowledge."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar

from msgspec import Meta, field

from app.connections.line import Line
from app.connections.settings import Connection
from app.crms.crm import Crm
from app.crms.record import CrmRecord
from app.errors import NotFoundError, RefusedError
from app.http.bodies import LARGEST_BODY
from app.sources.hook import Acknowledgement, Hook, Item
from app.sources.mapping import Answer
from app.sources.signatures import matches, require

Token = Annotated[str, Meta(min_length=16)]
Size = Annotated[int, Meta(ge=1024, le=64 * LARGEST_BODY)]
NEW_FOR = timedelta(days=1)
"""Events come in any order, so a change to a record this young may have overtaken its creation."""
_SECRET_SETTINGS = ("token", "secret", "key", "password", "access_token", "verify_token")


class Source(Connection, frozen=True, kw_only=True):
    RETRIES_A_429: ClassVar[bool] = True
    """A sender that does not is exempt from the rate limit, which would lose its leads."""

    token: Token | None = None
    fields: dict[str, str] = field(default_factory=dict)
    max_bytes: Size = LARGEST_BODY
    rate_limit: Annotated[int, Meta(ge=1)] | None = None
    """Requests a minute, in place of --rate-limit."""

    @property
    def secrets(self) -> list[str]:
        return [secret for name in _SECRET_SETTINGS if (secret := getattr(self, name, None))]

    def admit(self, hook: Hook) -> None:
        """The checks that need no body, so that a stranger's is never read. Raises UnauthorisedError."""
        if self.token:
            given = hook.query.get("token") or hook.header("authorization").removeprefix("Bearer ")
            require(matches(given, self.token), "?token= in the address", "token")

    def verify(self, hook: Hook) -> None:
        """Raises UnauthorisedError."""

    def split(self, hook: Hook) -> Iterable[Item]:
        """Copes with JSON of any shape. An item that makes no sense is found unreadable later, on its own."""
        raise NotImplementedError

    async def fetch(self, body: Any, line: Line) -> Any:
        """The lead, for an event that only names one. Raises IgnoredError, RemoteError or NotNowError."""
        return body

    def answers(self, body: Any) -> Iterable[Answer]:
        raise NotImplementedError

    def acknowledge(self, hook: Hook) -> Acknowledgement:
        return Acknowledgement()

    def refuse(self, error: RefusedError) -> Acknowledgement:
        """For a sender that has a form of error of its own."""
        raise error

    def handshake(self, query: Mapping[str, str]) -> Acknowledgement:
        raise NotFoundError("This address takes only POST. Enter it as the webhook's address at the sender.")

    async def problems(self, line: Line) -> list[str] | None:
        """None if only a real event would tell."""
        return None


class CrmSource(Source, frozen=True, kw_only=True):
    """Its events are about records that live on, and change."""

    SINK: ClassVar[str]
    """The type of the sink that writes to the same CRM."""
    NEEDS_SINK: ClassVar[bool] = False

    async def record(self, body: Any, crm: Crm | None) -> CrmRecord:
        """Raises IgnoredError, UnreadableLeadError, RemoteError or NotNowError."""
        raise NotImplementedError

    def erased_id(self, body: Any) -> str | None:
        """The record's id, if the event says that the CRM has erased it for privacy."""
        return None

    def is_lead(self, body: Any, record: CrmRecord) -> bool:
        """Whether a record that we do not know is to be routed, or only to be remembered."""
        return True


def is_new(record: CrmRecord, at: datetime | None) -> bool:
    """Or an edit of any old record would take it from its owner."""
    return not (at and record.created_at) or at - record.created_at < NEW_FOR
