"""HubSpot's contacts."""

import re
from typing import Annotated, Any
from urllib.parse import quote
from uuid import UUID

import httpx
from msgspec import Meta, Struct
from msgspec.structs import replace

from app.connections.errors import RemoteError, refusal
from app.connections.line import Line, answer_of, error_of
from app.connections.settings import Credential
from app.crms import hubspot
from app.crms.crm import Crm, CrmSink, ExistsError, access_token, first_and_last
from app.crms.record import CrmRecord, Marks
from app.sinks.sink import Rate
from pipeline.lead import Lead

LONGEST_TEXT = 65_536


class HubSpotSink(CrmSink, frozen=True, kw_only=True, tag="hubspot"):
    url: str = "https://api.hubapi.com"
    api_version: Annotated[str, Meta(pattern=r"^\d{4}-\d\d$")] = "2026-09"
    token: Credential | None = None
    client_id: str | None = None
    client_secret: str | None = None
    refresh_token: str | None = None
    unsubscribe: bool = False
    also_read: tuple[Annotated[str, Meta(pattern=r"^\w+$")], ...] = ()
    requests_per_second: Rate = 9

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.token) == all((self.client_id, self.client_secret, self.refresh_token)):
            raise ValueError("give either token, or client_id, client_secret and refresh_token")

    def open(self, name: str, line: Line) -> Crm:
        return HubSpot(name, self, line)


class _Object(Struct):
    id: str = ""
    name: str = ""
    email: str = ""
    properties: dict[str, Any] = {}


class _Listing(Struct):
    results: list[_Object]
    paging: dict[str, dict[str, str]] = {}


class _Error(Struct, rename="camel"):
    category: str | None = None
    policy_name: str | None = None
    errors: list[dict[str, Any]] = []


class HubSpot(Crm):
    settings: HubSpotSink

    async def read(self, record_id: str) -> CrmRecord | None:
        record = await self._get(record_id)
        if record and record_id not in record.ids:
            return replace(record, former_ids=(record_id, *record.former_ids))
        return record

    async def find(self, person_id: UUID, email: str | None) -> CrmRecord | None:
        """Not by search, which lags behind writes."""
        at_the_address = await self._get(email, idProperty="email") if email else None
        return at_the_address or await self._get(str(person_id), idProperty=hubspot.KEY)

    async def create(self, person_id: UUID, lead: Lead, marks: Marks) -> str:
        first, last = first_and_last(lead.name)
        said = {
            hubspot.KEY: str(person_id),
            "email": lead.email,
            "firstname": first,
            "lastname": last,
            "phone": lead.phone,
            "company": lead.company,
            "jobtitle": lead.title,
            "website": lead.website,
            "country": lead.country,
            "message": lead.message and lead.message[:LONGEST_TEXT],
        }
        properties = {name: value for name, value in said.items() if value} | _properties(marks)
        response = await self.call("POST", self._contacts, json={"properties": properties, "associations": []})
        existing = re.search(r"Existing ID: (\d+)", response.text) if response.status_code == 409 else None
        if existing:
            raise ExistsError(existing[1])
        return answer_of(await self._succeeded(response), _Object).id

    async def update(self, record: CrmRecord, marks: Marks) -> None:
        # First, since the property that is written next would make a retry think it done.
        if marks.opted_out and self.settings.unsubscribe and (email := record.fields.get("email")):
            address = self._api("communication-preferences", "statuses", email, "unsubscribe-all")
            await self._succeeded(await self.call("POST", address, params={"channel": "EMAIL"}))
        address = self._api("crm/objects", "contacts", record.id)
        await self._succeeded(await self.call("PATCH", address, json={"properties": _properties(marks)}))

    async def merge(self, record_id: str, into: str) -> str:
        pair = {"primaryObjectId": into, "objectIdToMerge": record_id}
        response = await self.call("POST", f"{self._contacts}/merge", json=pair)
        return answer_of(await self._succeeded(response), _Object).id

    async def list_owners(self) -> dict[str, str]:
        owners: dict[str, str] = {}
        query = {"limit": "500"}
        while True:
            response = await self.call("GET", self._api("crm/owners"), params=query)
            page = answer_of(await self._succeeded(response), _Listing)
            owners |= {owner.email: owner.id for owner in page.results if owner.email}
            if not (after := page.paging.get("next", {}).get("after")):
                return owners
            query["after"] = after

    async def missing_fields(self) -> list[str]:
        response = await self._succeeded(await self.call("GET", self._api("crm/properties", "contacts")))
        present = {one.name for one in answer_of(response, _Listing).results}
        return [name for name in (*hubspot.OWN_FIELDS, *self.settings.also_read) if name not in present]

    async def sign_in(self) -> str:
        if self.settings.token:
            return self.settings.token
        grant = {name: getattr(self.settings, name) for name in ("client_id", "client_secret", "refresh_token")}
        response = await self.line.call(
            "POST", self._api("oauth", "token"), data={"grant_type": "refresh_token"} | grant
        )
        return access_token(response)

    @property
    def _contacts(self) -> str:
        return self._api("crm/objects", "contacts")

    def _api(self, family: str, *path: str) -> str:
        steps = (quote(step, safe="") for step in path)
        return "/".join((self.settings.url.rstrip("/"), family, self.settings.api_version, *steps))

    async def _get(self, key: str, **query: str) -> CrmRecord | None:
        query["properties"] = ",".join((*hubspot.PROPERTIES, *self.settings.also_read))
        response = await self.call("GET", self._api("crm/objects", "contacts", key), params=query)
        if response.status_code == 404:
            return None
        found = answer_of(await self._succeeded(response), _Object)
        if not found.id:
            raise RemoteError(f"{response.url.host} answered with no contact. Check url in the config file.")
        return hubspot.contact(found.id, found.properties)

    async def _succeeded(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        error = error_of(response, _Error)
        if error.policy_name == "DAILY":
            raise await self.spent(response, error.policy_name)
        codes = (error.category, error.policy_name, *(one.get("code") for one in error.errors))
        raise refusal(response, *codes, final=(400, 414, 422))


def _properties(marks: Marks) -> dict[str, str]:
    return {name: "true" if value is True else value for name, value in marks.named(hubspot.MARKS).items()}
