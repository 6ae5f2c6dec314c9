"""HubSpot: an app's webhooks, which name a contact, and a workflow's, which carry one."""

import re
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, ClassVar
from urllib.parse import unquote

from app.connections.settings import Secret, check_address
from app.crms import hubspot
from app.crms.crm import Crm
from app.crms.record import CrmRecord
from app.sources.hook import OTHER_KIND, Hook, IgnoredError, Item
from app.sources.paths import at, keyed
from app.sources.signatures import mac, matches, require, require_fresh
from app.sources.source import CrmSource, is_new
from pipeline.lead import UnreadableLeadError
from pipeline.normalising import moment

_UNESCAPED_FOR_V3 = re.compile("%(3A|2F|3F|40|21|24|27|28|29|2A|2C|3B)", re.IGNORECASE)
_KEY = ("portalId", "subscriptionType", "eventType", "objectId", "eventId", "occurredAt", "propertyName")
"""`eventId` alone is not unique, and `attemptNumber` changes on a retry."""
_CONTACT = "0-1"
_ERASURE = "privacyDeletion"
_SAME = "secret and public_url"


class _HubSpot(CrmSource, frozen=True, kw_only=True):
    SINK: ClassVar[str] = "hubspot"

    public_url: str | None = None
    """HubSpot signs the address that it calls, which a proxy changes."""

    def __post_init__(self) -> None:
        if self.public_url:
            check_address("public_url", self.public_url)

    def _verify_v3(self, secret: str, hook: Hook) -> None:
        sent_at = hook.header("x-hubspot-request-timestamp")
        address = _UNESCAPED_FOR_V3.sub(lambda escape: unquote(escape[0]), self.public_url or hook.url)
        expected = b64encode(mac(secret, hook.method, address, hook.body, sent_at))
        require(matches(hook.header("x-hubspot-signature-v3"), expected), "X-HubSpot-Signature-v3", _SAME)
        require_fresh(sent_at)


class HubSpotApp(_HubSpot, frozen=True, kw_only=True, tag="hubspot"):
    NEEDS_SINK: ClassVar[bool] = True

    secret: Secret

    def verify(self, hook: Hook) -> None:
        """To fall back on the older signature that comes along would be to drop the check against replays."""
        self._verify_v3(self.secret, hook)

    def split(self, hook: Hook) -> Iterator[Item]:
        sent = hook.decoded()
        for event in sorted(sent if isinstance(sent, list) else [sent], key=lambda one: str(at(one, "occurredAt"))):
            key = [at(event, name) for name in _KEY] if at(event, "eventId") else None
            yield Item(event, key, _why_ignored(event))

    async def record(self, body: Any, crm: Crm | None) -> CrmRecord:
        named = body.get("newObjectId") or body.get("primaryObjectId") or body.get("objectId")
        if crm is None or not _is_id(named):
            raise UnreadableLeadError("It has no objectId.")
        if record := await crm.read(str(named)):
            return record
        raise IgnoredError("HubSpot has no such contact. It is a test, or the contact has been deleted.")

    def erased_id(self, body: Any) -> str | None:
        named = at(body, "objectId")
        return str(named) if _change_to_a_contact(body) == _ERASURE and _is_id(named) else None

    def is_lead(self, body: Any, record: CrmRecord) -> bool:
        return is_new(record, moment(str(body.get("occurredAt"))))


class HubSpotWorkflow(_HubSpot, frozen=True, kw_only=True, tag="hubspot-workflow"):
    secret: Secret | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.secret or self.token):
            raise ValueError("give secret or, for a workflow that does not sign, token")

    def verify(self, hook: Hook) -> None:
        if self.secret and hook.header("x-hubspot-signature-v3"):
            self._verify_v3(self.secret, hook)
        elif self.secret:
            is_v1 = hook.header("x-hubspot-signature-version") == "v1"
            request = "" if is_v1 else hook.method + (self.public_url or hook.url)
            expected = sha256((self.secret + request).encode() + hook.body).hexdigest()
            require(matches(hook.header("x-hubspot-signature"), expected), "X-HubSpot-Signature", _SAME)

    def split(self, hook: Hook) -> Iterator[Item]:
        yield Item(hook.decoded())

    async def record(self, body: Any, crm: Crm | None) -> CrmRecord:
        sent = keyed(body, "properties") or body
        properties = {name: at(value, "value") if isinstance(value, dict) else value for name, value in sent.items()}
        named = properties.get("hs_object_id") or body.get("vid") or body.get("id")
        if not _is_id(named):
            raise UnreadableLeadError("It has no hs_object_id. Add the record's id to the workflow's request body.")
        return hubspot.contact(str(named), properties)


def _change_to_a_contact(event: Any) -> str | None:
    kind, _, change = str(at(event, "subscriptionType") or at(event, "eventType") or "contact.creation").partition(".")
    is_contact = kind == "contact" or (kind == "object" and at(event, "objectTypeId") == _CONTACT)
    return change if is_contact else None


def _why_ignored(event: Any) -> str | None:
    change = _change_to_a_contact(event)
    if change == _ERASURE:
        return None
    if change not in ("creation", "propertyChange", "merge", "restore"):
        return OTHER_KIND
    # Other apps bring real leads, so it takes both.
    if at(event, "changeSource") == "INTEGRATION" and str(at(event, "sourceId")) == str(at(event, "appId") or ""):
        return "No change: it is the echo of Leadgate's own write."
    return None


def _is_id(value: object) -> bool:
    return re.fullmatch(r"[0-9]{1,32}", str(value)) is not None
