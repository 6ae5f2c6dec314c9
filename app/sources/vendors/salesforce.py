"""Salesforce Outbound Messages."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Annotated, Any, ClassVar
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring
from msgspec import Meta

from app.crms import salesforce
from app.crms.crm import Crm
from app.crms.record import CrmRecord
from app.crms.salesforce import SHORT_ID
from app.errors import RefusedError
from app.files.markup import ExpandingXmlError, refuse_expansion
from app.http.bodies import LARGEST_BODY, limit_values
from app.sources.hook import OTHER_KIND, Acknowledgement, Hook, Item
from app.sources.signatures import require
from app.sources.source import CrmSource, Size, Token, is_new
from pipeline.lead import UnreadableLeadError

_ID = r"^[A-Za-z0-9]{15}([A-Za-z0-9]{3})?$"
_OUTBOUND, _OBJECT = "{http://soap.sforce.com/2005/09/outbound}", "{urn:sobject.enterprise.soap.sforce.com}"
_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"
_ACK = b"""<?xml version="1.0" encoding="UTF-8"?>
<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/">
 <soapenv:Body>
  <notificationsResponse xmlns="http://soap.sforce.com/2005/09/outbound">
   <Ack>true</Ack>
  </notificationsResponse>
 </soapenv:Body>
</soapenv:Envelope>
"""


class OutboundMessages(CrmSource, frozen=True, kw_only=True, tag="salesforce"):
    SINK: ClassVar[str] = "salesforce"

    token: Token
    """Salesforce signs nothing."""
    org_id: Annotated[str, Meta(pattern=_ID)]
    """A sandbox inherits the address and its token, and must not send leads to it."""
    max_bytes: Size = 8 * LARGEST_BODY
    """A hundred leads, each of whose descriptions may be long."""

    def split(self, hook: Hook) -> Iterator[Item]:
        """Only each record's fields are kept: not the session id, and not the addresses that come along."""
        message = _notifications(hook.body)
        sender = message.findtext(f"{_OUTBOUND}OrganizationId", "")
        require(sender[:SHORT_ID] == self.org_id[:SHORT_ID], "OrganizationId", "org_id")
        for notification in message.iterfind(f"{_OUTBOUND}Notification"):
            key, record = notification.findtext(f"{_OUTBOUND}Id"), notification.find(f"{_OUTBOUND}sObject")
            if record is None or len(record) == 0:
                yield Item({}, key, "The record was deleted before the message was sent.")
                continue
            fields = {field.tag.removeprefix(_OBJECT): field.text for field in record if field.tag.startswith(_OBJECT)}
            yield Item(fields, key, None if record.get(_TYPE, "Lead").rpartition(":")[2] == "Lead" else OTHER_KIND)

    async def record(self, body: Any, crm: Crm | None) -> CrmRecord:
        if not re.fullmatch(_ID, str(body.get("Id"))):
            raise UnreadableLeadError("It has no Id. Select that field in the outbound message.")
        return salesforce.lead(body)

    def is_lead(self, body: Any, record: CrmRecord) -> bool:
        return is_new(record, record.modified_at)

    def acknowledge(self, hook: Hook) -> Acknowledgement:
        return Acknowledgement(_ACK, "text/xml")


def _notifications(body: bytes) -> Element:
    limit_values(body, lambda xml: xml.count(b"<") - xml.count(b"</"))
    try:
        refuse_expansion(BytesIO(body))
        message = fromstring(body, forbid_dtd=True).find(f"*/{_OUTBOUND}notifications")
    except ExpandingXmlError as error:
        raise RefusedError(f"XML with {error} is refused. Salesforce sends none.") from None
    except (ParseError, ValueError, LookupError):
        raise RefusedError("The body is not well-formed XML.") from None
    if message is None:
        raise RefusedError("The XML is no outbound message: it has no <notifications>.")
    return message
