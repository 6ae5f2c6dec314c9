"""From an event's body to a lead's fields."""

from typing import Any, NamedTuple

from app.connections.service import Inlet
from app.crms.record import CrmRecord
from app.errors import InvalidError
from app.http.bodies import lead_fields
from app.sources.mapping import has_contact, mapped, named
from app.sources.source import CrmSource
from pipeline.lead import UnreadableLeadError

MOST_NAMES_SHOWN = 20


class Content(NamedTuple):
    fields: dict[str, Any]
    record: CrmRecord | None = None


async def content_of(inlet: Inlet, body: Any) -> Content:
    """Raises UnreadableLeadError, IgnoredError, RemoteError or NotNowError."""
    source = inlet.source
    if not isinstance(body, dict):
        raise UnreadableLeadError("It is no JSON object, or its body was not kept. Have it sent again.")
    if isinstance(source, CrmSource):
        record = await source.record(body, inlet.crm)
        return Content(_checked(mapped(named(record.fields), body, source.fields) | _about(record)), record)
    body = await source.fetch(body, inlet.line)
    fields = _checked(mapped(source.answers(body), body, source.fields))
    if not has_contact({name: value for name, value in fields.items() if value}):
        # Decided as it is, it would be rejected as unreachable, and no mended mapping could bring it back.
        names = ", ".join(name[:40] for name in list(fields)[:MOST_NAMES_SHOWN]) or "none"
        remedy = "Name one under fields:, as in {email: NAME}, restart, and retry the event."
        raise UnreadableLeadError(f"No field is an e-mail address or a phone number. {remedy} Its fields: {names}.")
    return Content(fields)


def _about(record: CrmRecord) -> dict[str, Any]:
    about: dict[str, Any] = {"external_id": record.id}
    if record.modified_at:
        about["occurred_at"] = record.modified_at.isoformat()
    return about | ({"do_not_contact": True} if record.marks.opted_out else {})


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    try:
        return lead_fields(fields)
    except InvalidError as error:
        raise UnreadableLeadError(str(error)) from None
