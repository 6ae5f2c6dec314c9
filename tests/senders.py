"""Those who post to /v1/hooks. Each signature is restated here, not imported, so that it can catch ours out."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from hashlib import sha256
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4
from xml.sax.saxutils import escape

SECRET = "test-secret"
STANDARD_SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
TOKEN = "token-in-the-address-4f7c"
ORG = "00DEx000001AbCdMAK"
SOURCES = {
    "form": {"type": "form", "token": TOKEN},
    "standard": {"type": "standard", "secret": STANDARD_SECRET},
    "typeform": {"type": "typeform", "secret": SECRET},
    "tally": {"type": "tally", "secret": SECRET},
    "webflow": {"type": "webflow", "secret": SECRET},
    "google-ads": {"type": "google-ads", "key": "example-google-key"},
    "postmark": {"type": "postmark", "password": TOKEN},
    "hubspot": {"type": "hubspot", "secret": SECRET},
    "hubspot-workflow": {"type": "hubspot-workflow", "secret": SECRET},
    "salesforce": {"type": "salesforce", "token": TOKEN, "org_id": ORG},
}
_NUMBERS = count(1)


def sample(name):
    return (Path(__file__).parent / "payloads" / name).read_bytes()


def mac(message, secret=SECRET):
    return hmac.digest(secret.encode() if isinstance(secret, str) else secret, message, "sha256")


def post(leadgate, source, body, *, forged=False, age=0, headers=None, key=None):
    """Posts as the sender of that source does: with its proof, or a forged one, made `age` seconds ago."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    kind = leadgate.services.connections.sources[source].source.type
    secret, token = ("forged-secret", "forged-token") if forged else (SECRET, TOKEN)
    url, now = f"{leadgate.url}/v1/hooks/{source}", int(time.time()) - age
    proof = {"content-type": "application/json", "authorization": ""}
    match kind:
        case "form" | "salesforce":
            url += f"?token={token}"
        case "standard":
            key = key or f"msg_{uuid4().hex}"
            signed = mac(f"{key}.{now}.".encode() + body, secret if forged else b64decode(STANDARD_SECRET[6:]))
            proof |= {"webhook-id": key, "webhook-timestamp": str(now), "webhook-signature": b"v1," + b64encode(signed)}
        case "typeform":
            proof["typeform-signature"] = b"sha256=" + b64encode(mac(body, secret))
        case "tally":
            proof["tally-signature"] = b64encode(mac(body, secret))
        case "webflow":
            proof["x-webflow-timestamp"] = f"{now}000"
            proof["x-webflow-signature"] = mac(f"{now}000:".encode() + body, secret).hex()
        case "google-ads" if forged:
            body = body.replace(b"example-google-key", b"forged")
        case "meta":
            proof["x-hub-signature-256"] = f"sha256={mac(body, secret).hex()}"
        case "postmark":
            proof["authorization"] = b"Basic " + b64encode(f"postmark:{token}".encode())
        case "hubspot":
            proof["x-hubspot-request-timestamp"] = f"{now}000"
            proof["x-hubspot-signature-v3"] = b64encode(mac(f"POST{url}".encode() + body + b"%d000" % now, secret))
        case "hubspot-workflow":
            proof["x-hubspot-signature-version"] = "v2"
            proof["x-hubspot-signature"] = sha256(f"{secret}POST{url}".encode() + body).hexdigest()
    return leadgate.http.post(url, content=body, headers=proof | (headers or {}))


def hubspot_event(record, kind="contact.creation", **more):
    about = {"portalId": 48100200, "appId": 7300451, "changeSource": "CRM_UI", "sourceId": "userId:7"}
    when = {"eventId": next(_NUMBERS), "occurredAt": int(time.time() * 1000), "attemptNumber": 0}
    return about | when | {"subscriptionType": kind, "objectId": int(record["hs_object_id"])} | more


def outbound_message(*records):
    def notification(record):
        fields = "".join(f"<sf:{name}>{escape(str(value))}</sf:{name}>" for name, value in record.items())
        kind = 'xsi:type="sf:Lead" xmlns:sf="urn:sobject.enterprise.soap.sforce.com"'
        return f"<Notification><Id>04l{next(_NUMBERS):015}</Id><sObject {kind}>{fields}</sObject></Notification>"

    whole = sample("salesforce-outbound-message.xml").decode()
    start, end = whole.partition("<Notification>")[0], whole.rpartition("</Notification>")[2]
    return (start + "".join(map(notification, records)) + end).encode()


def report(leadgate, record, kind="contact.propertyChange"):
    """Tells the source named `crm` of a record, as that record's CRM does."""
    body = outbound_message(record) if "Id" in record else [hubspot_event(record, kind)]
    assert post(leadgate, "crm", body).status_code == 200


def events(leadgate, **filters):
    """Once all jobs are done, oldest first."""
    leadgate.finish_jobs()
    return _listed(leadgate, "/v1/events", filters)


def deliveries(leadgate, **filters):
    """As they stand, oldest first."""
    return _listed(leadgate, "/v1/deliveries", filters)


def _listed(leadgate, path, filters):
    return [SimpleNamespace(**item) for item in reversed(leadgate.get(path, limit=1000, **filters)["items"])]
