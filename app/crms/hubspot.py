"""HubSpot's contact, as its API and its workflows both give it."""

from typing import Any

from app.crms.record import CrmRecord, Marks
from pipeline.normalising import moment
from pipeline.normalising.consent import opts_out

KEY = "leadgate_id"
MARKS = {
    "owner_id": "hubspot_owner_id",
    "opted_out": "leadgate_opted_out",
    "action": "leadgate_action",
    "reason": "leadgate_reason",
    "duplicate_of": "leadgate_duplicate_of",
}
OWN_FIELDS = (KEY, *(name for name in MARKS.values() if name.startswith("leadgate")))
UNSUBSCRIBED = "hs_email_optout"
_MERGED = "hs_merged_object_ids"
_MOST_MERGED = 1000  # Each is a parameter of one query, and those are limited.
PROPERTIES = (
    *("email", "firstname", "lastname", "phone", "mobilephone", "company", "jobtitle", "website", "country"),
    *("numemployees", "message", "createdate", "lastmodifieddate", UNSUBSCRIBED, _MERGED, *MARKS.values()),
)


def contact(record_id: str, properties: dict[str, Any]) -> CrmRecord:
    texts = {name: str(value) for name, value in properties.items() if value not in (None, "")}
    boxes = [opts_out(texts[name]) for name in (UNSUBSCRIBED, MARKS["opted_out"]) if name in texts]
    said = {ours: texts.get(theirs) for ours, theirs in MARKS.items() if ours != "opted_out"}
    return CrmRecord(
        id=record_id,
        fields={name: properties[name] for name in texts if name not in OWN_FIELDS},
        marks=Marks(**said, opted_out=any(boxes) if boxes else None),
        created_at=moment(texts.get("createdate", "")),
        modified_at=moment(texts.get("lastmodifieddate", "")),
        former_ids=tuple(filter(None, texts.get(_MERGED, "").split(";")[:_MOST_MERGED])),
    )
