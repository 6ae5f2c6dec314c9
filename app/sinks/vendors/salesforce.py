"""Salesforce's leads."""

from typing import Annotated, Any
from urllib.parse import quote
from uuid import UUID
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

import httpx
from defusedxml.ElementTree import fromstring
from msgspec import Meta, Struct
from msgspec.structs import replace

from app.connections.errors import refusal
from app.connections.line import Line, answer_of, error_of
from app.connections.settings import Secret, basic
from app.crms import salesforce
from app.crms.crm import Crm, CrmSink, ExistsError, access_token, first_and_last
from app.crms.record import CrmRecord, Marks
from app.crms.salesforce import KEY, MARKS, NOT_PROVIDED
from app.sinks.sink import Rate
from app.sources.paths import at, listed
from pipeline.lead import Lead

LONG_ID = 18
_FIELDS = ("Id", "Email", "IsConverted", "IsDeleted", "MasterRecordId", "SystemModstamp", *MARKS.values())
# Without the first, the org's assignment rules run on every write, and replace the owner.
_WRITING = {"Sforce-Auto-Assign": "FALSE", "Sforce-Duplicate-Rule-Header": "allowSave=true; includeRecordDetails=true"}
_ENVELOPE, _PARTNER = "{http://schemas.xmlsoap.org/soap/envelope/}", "{urn:partner.soap.sforce.com}"
_OBJECT = "{urn:sobject.partner.soap.sforce.com}"
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})


class SalesforceSink(CrmSink, frozen=True, kw_only=True, tag="salesforce"):
    client_id: Secret
    client_secret: Secret
    api_version: Annotated[str, Meta(pattern=r"^\d+\.0$")] = "66.0"
    requests_per_second: Rate = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(len(owner_id) != LONG_ID for owner_id in self.owners.values()):
            raise ValueError(f"each id under owners must be in its form of {LONG_ID} characters")

    def open(self, name: str, line: Line) -> Crm:
        return Salesforce(name, self, line)


class _Rows(Struct, rename="camel"):
    records: list[dict[str, Any]]
    next_records_url: str | None = None


class _Saved(Struct):
    id: str


class _Error(Struct, rename="camel"):
    error_code: str = ""
    fields: list[str] | None = None
    duplicate_result: Any = None

    @property
    def duplicate_leads(self) -> list[str]:
        """A match that the integration user may not see comes without its record."""
        results = listed(self.duplicate_result, "matchResults")
        ids = (str(at(match, "record", "Id")) for result in results for match in listed(result, "matchRecords"))
        return [record_id for record_id in ids if record_id.startswith("00Q")]


class Salesforce(Crm):
    """Every call goes to the configured `url`, never to an address that an answer names."""

    settings: SalesforceSink

    async def read(self, record_id: str) -> CrmRecord | None:
        """A lead that was merged away is among the deleted, where it names the one that took it in."""
        passed: list[str] = []
        while record_id not in passed:
            found = await self._leads(f"Id = {_quoted(record_id)}", "queryAll")
            if found and not found[0]["IsDeleted"]:
                record = salesforce.lead(found[0])
                return replace(record, former_ids=(*passed, *record.former_ids))
            passed.append(record_id)
            record_id = (found and found[0]["MasterRecordId"]) or record_id
        return None

    async def find(self, person_id: UUID, email: str | None) -> CrmRecord | None:
        at_the_address = f" OR (Email = {_quoted(email)} AND IsConverted = false)" if email else ""
        found = await self._leads(f"{KEY} = '{person_id}'{at_the_address}")
        return salesforce.lead(found[0]) if found else None

    async def create(self, person_id: UUID, lead: Lead, marks: Marks) -> str:
        """An upsert on our own id, so that a repeat makes no second record."""
        first, last = first_and_last(lead.name)
        said = {
            "FirstName": (first, 40),
            "LastName": (last or NOT_PROVIDED, 80),
            "Company": (lead.company or NOT_PROVIDED, 255),
            "Email": (lead.email if len(lead.email or "") <= 80 else None, 80),
            "Phone": (lead.phone, 40),
            "Title": (lead.title, 128),
            "Website": (lead.website, 255),
            "Description": (lead.message, 32_000),
        }
        fields: dict[str, Any] = {name: text[:longest] for name, (text, longest) in said.items() if text}
        response = await self._patch(f"{KEY}/{person_id}", fields | marks.named(MARKS))
        if not response.is_success and (others := [one for e in _errors(response) for one in e.duplicate_leads]):
            raise ExistsError(others[0])
        return answer_of(await self._succeeded(response), _Saved).id

    async def update(self, record: CrmRecord, marks: Marks) -> None:
        await self._succeeded(await self._patch(quote(record.id, safe=""), marks.named(MARKS)))

    async def merge(self, record_id: str, into: str) -> str:
        """Only the SOAP API can. The token in its envelope is fresh, since both records have just been read."""
        address = f"{self._home}/services/Soap/u/{self.settings.api_version}"
        headers = {"content-type": "text/xml; charset=utf-8", "SOAPAction": '""'}
        response = await self.line.call(
            "POST", address, content=_merging(await self.token(), record_id, into), headers=headers
        )
        try:
            answer = fromstring(response.content, forbid_dtd=True)
        except (ParseError, ValueError):
            raise refusal(response) from None
        if answer.findtext(f".//{_PARTNER}success") != "true":
            code = answer.findtext(f".//{_PARTNER}statusCode")
            raise refusal(response, code, final=() if code == "UNABLE_TO_LOCK_ROW" else (200,))
        return into

    async def list_owners(self) -> dict[str, str]:
        """Of two users at one address the older counts, which an integration user seldom is."""
        users = "SELECT Id, Email FROM User WHERE IsActive = true AND UserType = 'Standard' ORDER BY CreatedDate DESC"
        return {user["Email"]: user["Id"] for user in await self._query(users)}

    async def missing_fields(self) -> list[str]:
        response = await self._succeeded(await self.call("GET", f"{self._data}/sobjects/Lead/describe"))
        present = {field["name"] for field in answer_of(response, dict[str, Any]).get("fields", ())}
        return [name for name in (KEY, *MARKS.values()) if name not in present]

    async def sign_in(self) -> str:
        headers = {"authorization": basic(self.settings.client_id, self.settings.client_secret)}
        address, grant = f"{self._home}/services/oauth2/token", {"grant_type": "client_credentials"}
        return access_token(await self.line.call("POST", address, data=grant, headers=headers))

    @property
    def _home(self) -> str:
        return self.settings.url.rstrip("/")

    @property
    def _data(self) -> str:
        return f"{self._home}/services/data/v{self.settings.api_version}"

    async def _patch(self, path: str, fields: dict[str, Any]) -> httpx.Response:
        return await self.call("PATCH", f"{self._data}/sobjects/Lead/{path}", _WRITING, json=fields)

    async def _leads(self, condition: str, resource: str = "query") -> list[dict[str, Any]]:
        return await self._query(
            f"SELECT {', '.join(_FIELDS)} FROM Lead WHERE {condition} ORDER BY CreatedDate LIMIT 1", resource
        )

    async def _query(self, soql: str, resource: str = "query") -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        response = await self.call("GET", f"{self._data}/{resource}", params={"q": soql})
        while True:
            page = answer_of(await self._succeeded(response), _Rows)
            rows += page.records
            if not page.next_records_url:
                return rows
            locator = quote(page.next_records_url.rpartition("/")[2], safe="")
            response = await self.call("GET", f"{self._data}/{resource}/{locator}")

    async def _succeeded(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        codes = [code for error in _errors(response) for code in (error.error_code, *(error.fields or ()))]
        if "REQUEST_LIMIT_EXCEEDED" in codes:
            raise await self.spent(response, "REQUEST_LIMIT_EXCEEDED")
        raise refusal(response, *codes, final=() if "UNABLE_TO_LOCK_ROW" in codes else (300, 400))


def _errors(response: httpx.Response) -> list[_Error]:
    return error_of(response, list[_Error])


def _quoted(text: str) -> str:
    return f"'{text.translate(_ESCAPES)}'"


def _merging(token: str, record_id: str, into: str) -> bytes:
    envelope = Element(f"{_ENVELOPE}Envelope")
    session = SubElement(SubElement(envelope, f"{_ENVELOPE}Header"), f"{_PARTNER}SessionHeader")
    SubElement(session, f"{_PARTNER}sessionId").text = token
    merge = SubElement(SubElement(envelope, f"{_ENVELOPE}Body"), f"{_PARTNER}merge")
    request = SubElement(merge, f"{_PARTNER}request")
    master = SubElement(request, f"{_PARTNER}masterRecord")
    SubElement(master, f"{_OBJECT}type").text = "Lead"
    SubElement(master, f"{_OBJECT}Id").text = into
    SubElement(request, f"{_PARTNER}recordToMergeIds").text = record_id
    return tostring(envelope)
