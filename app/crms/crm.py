"""What Leadgate needs of a CRM. A vendor's module says it in that vendor's API."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any
from uuid import UUID

import httpx
from msgspec import Struct, field

from app.connections.errors import RemoteError, refusal
from app.connections.line import Line, answer_of
from app.connections.settings import Credential
from app.crms.owners import Owners
from app.crms.record import CrmRecord, Marks
from app.sinks.sink import Sink
from pipeline.lead import Lead
from pipeline.verdict import Action

DAILY_PAUSE = 900
"""Seconds between looks at whether a spent allowance for the day is back."""


class CrmSink(Sink, frozen=True, kw_only=True):
    actions: frozenset[Action] = frozenset(["assign", "merge", "review", "reject", "block"])
    owners: dict[str, str] = field(default_factory=dict)
    """The CRM's id for an owner who has another address there, or is a queue."""
    merge_duplicates: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.requests_per_second < 1:  # Its calls would never fit into one attempt.
            raise ValueError("requests_per_second must be 0 or at least 1, since a delivery takes several calls")

    def open(self, name: str, line: Line) -> "Crm":
        raise NotImplementedError


class Crm(ABC):
    """Every method may raise RemoteError or NotNowError."""

    def __init__(self, name: str, settings: CrmSink, line: Line) -> None:
        self.name, self.settings, self.line = name, settings, line
        self.owners = Owners(name, settings.owners, self.list_owners)
        self._token: str | None = None
        self._signing_in = asyncio.Lock()

    @abstractmethod
    async def read(self, record_id: str) -> CrmRecord | None:
        """The record, or the one that it was merged into. None if it is deleted."""

    @abstractmethod
    async def find(self, person_id: UUID, email: str | None) -> CrmRecord | None:
        """The record that we made for this person, perhaps in a call whose answer was lost, or one at the address."""

    @abstractmethod
    async def create(self, person_id: UUID, lead: Lead, marks: Marks) -> str:
        """Returns the new id. Raises ExistsError if the CRM has such a record after all."""

    @abstractmethod
    async def update(self, record: CrmRecord, marks: Marks) -> None: ...

    @abstractmethod
    async def merge(self, record_id: str, into: str) -> str:
        """Returns the id of the record that results, which may be neither."""

    @abstractmethod
    async def list_owners(self) -> dict[str, str]:
        """The id of each active user, by address."""

    @abstractmethod
    async def missing_fields(self) -> Sequence[str]:
        """Those of Leadgate's own that have yet to be created."""

    @abstractmethod
    async def sign_in(self) -> str: ...

    async def token(self, *, other_than: str | None = None) -> str:
        """Calls that meet an expired token together get one new token between them."""
        async with self._signing_in:
            if self._token is None or self._token == other_than:
                self._token = await self.sign_in()
            return self._token

    async def call(self, method: str, url: str, headers: dict[str, str] | None = None, **rest: Any) -> httpx.Response:
        async def call_with(token: str) -> httpx.Response:
            return await self.line.call(
                method, url, headers={"authorization": f"Bearer {token}", **(headers or {})}, **rest
            )

        response = await call_with(used := await self.token())
        if response.status_code == 401 and (fresh := await self.token(other_than=used)) != used:
            return await call_with(fresh)
        return response

    async def spent(self, response: httpx.Response, code: str) -> RemoteError:
        await self.line.pause(DAILY_PAUSE)
        cause = f"The account has used up its API calls for the day (HTTP {response.status_code}, {code})."
        return RemoteError(cause, status=response.status_code, wait=DAILY_PAUSE)


class ExistsError(Exception):
    def __init__(self, record_id: str) -> None:
        self.record_id = record_id


class _Grant(Struct):
    access_token: Credential


def access_token(response: httpx.Response) -> str:
    """From the answer of an OAuth token endpoint."""
    if 400 <= response.status_code < 429:
        cause = f"{response.url.host} gives no token for these credentials. Check them in the config file"
        raise RemoteError(f"{cause} (HTTP {response.status_code}).", status=response.status_code)
    if not response.is_success:
        raise refusal(response)
    return answer_of(response, _Grant).access_token


def first_and_last(name: str | None) -> tuple[str | None, str | None]:
    """CRMs keep a name in two halves. Put together again they give the same name, so an echo is seen to be one."""
    first, _, last = (name or "").partition(" ")
    return (first, last) if last else (None, first or None)
