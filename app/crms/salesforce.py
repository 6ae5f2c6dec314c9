"""Salesforce's Lead, as its API and its outbound messages both give it."""

from typing import Any

from app.crms.record import CrmRecord, Marks
from pipeline.normalising import moment
from pipeline.normalising.consent import opts_out

KEY = "Leadgate_Id__c"
MARKS = {
    "owner_id": "OwnerId",
    "opted_out": "HasOptedOutOfEmail",
    "action": "Leadgate_Action__c",
    "reason": "Leadgate_Reason__c",
    "duplicate_of": "Leadgate_Duplicate_Of__c",
}
OWN_FIELDS = (KEY, *(name for name in MARKS.values() if name.startswith("Leadgate")))
NOT_PROVIDED = "[not provided]"
"""What Salesforce's own forms put into a required field that was left empty."""
SHORT_ID = 15
"""Reports and the address bar show this much of an id. The API adds three characters that say nothing new."""


def lead(fields: dict[str, Any]) -> CrmRecord:
    texts = {name: str(value) for name, value in fields.items() if value not in (None, "", NOT_PROVIDED)}
    box = texts.get(MARKS["opted_out"])
    said = {ours: texts.get(theirs) for ours, theirs in MARKS.items() if ours != "opted_out"}
    return CrmRecord(
        id=texts["Id"],
        fields={name: fields[name] for name in texts if name not in (*OWN_FIELDS, "attributes")},
        marks=Marks(**said, opted_out=opts_out(box) if box else None),
        created_at=moment(texts.get("CreatedDate", "")),
        modified_at=moment(texts.get("SystemModstamp") or texts.get("LastModifiedDate", "")),
        former_ids=(texts["Id"][:SHORT_ID],),
        is_read_only=texts.get("IsConverted", "").lower() == "true",
    )
