"""Stand-ins for the services that Leadgate calls, on loopback ports, written from the vendors' documents.

They take the mishaps of `tests.stand_ins`. The two CRMs keep records, so a test looks at what a salesperson would see.
"""

# ruff: noqa: RUF012  (the class attributes are constants)

import json
import re
import threading
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree

from standardwebhooks import Webhook

from tests.running import EXAMPLE_POLICY
from tests.senders import SECRET, STANDARD_SECRET, mac, sample
from tests.stand_ins import KEY, RejectedError, Response, Vendor, require

SELLERS = sorted(set(re.findall(r"\w+@seller\.example", EXAMPLE_POLICY)))
PAGE = 5


class Receiver(Vendor):
    key = None

    def __init__(self):
        super().__init__()
        self._one_at_a_time = threading.RLock()
        self.reset()

    def reset(self):
        """Forgets what it has been sent."""
        self.recovers()
        self.requests = []

    def handle(self, request):
        with self._arrived:
            self.requests.append(request)
            mishap = self._next_mishap()
            self._arrived.notify_all()
        return mishap(request) if mishap else self.serve(request)

    def serve(self, request):
        address = urlsplit(request.path)
        if "json" in request.headers.get("content-type", ""):
            request.body = json.loads(request.text)
        try:
            with self._one_at_a_time:
                return self.answer(request, unquote(address.path), dict(parse_qsl(address.query)))
        except RejectedError as error:
            return Response(error.status, self.error(repr(request), error.message))

    def answer(self, request, path, query):
        raise NotImplementedError


class Automation(Receiver):
    base_path = "/leads?key=in-the-address"
    settings = {"type": "webhook", "secret": STANDARD_SECRET}

    def reset(self):
        super().reset()
        self.decisions = []

    def answer(self, request, path, query):
        self.decisions.append(Webhook(STANDARD_SECRET).verify(request.text, request.headers)["data"])
        return Response(204, b"")


class Slack(Receiver):
    base_path = "/services/T1/B1/slack-secret"
    settings = {"type": "slack", "requests_per_second": 0}

    def reset(self):
        super().reset()
        self.messages = []

    def answer(self, request, path, query):
        require(path == self.base_path, "no_service", 404)
        require(request.body.get("text"), "no_text")
        require(all(0 < len(block["text"]["text"]) <= 3000 for block in request.body["blocks"]), "invalid_blocks")
        self.messages.append(request.body)
        return Response(200, b"ok")

    def error(self, message, code):
        return (code or "rollup_error").encode()


class Graph(Receiver):
    settings = {"type": "meta", "secret": SECRET, "verify_token": "our-word", "access_token": KEY}

    def answer(self, request, path, query):
        require(request.headers["authorization"] == f"Bearer {KEY}", 190)
        require(query["appsecret_proof"] == mac(KEY.encode()).hex(), 190)
        lead = json.loads(sample("meta-lead-fetch.json"))
        require(path in (f"/v27.0/{lead['id']}", "/v27.0/me"), 100)
        return Response(200, lead)

    def error(self, message, code):
        return {"error": {"message": message, "type": "OAuthException", "code": code}}


class Crm(Receiver):
    owner_field: str
    email_field: str
    opt_out_field: str
    reason_field: str
    duplicate_field: str

    def __init__(self):
        super().__init__()
        self.users = {seller: self.user_id(number) for number, seller in enumerate(SELLERS)}
        self.fields = set(self.fields)
        self.tokens = []
        self._numbers, self._clock = count(881), datetime.now(UTC)

    def reset(self):
        super().reset()
        self.records, self.merged, self.writes = {}, {}, []
        self.after_write = lambda record: None
        """The CRM's own rules, or whatever else happens before it answers. True loses the answer."""

    def add(self, record_id=None, **fields):
        """As a person does in the CRM. Returns the record."""
        with self._one_at_a_time:
            record_id = record_id or self.record_id(next(self._numbers))
            self.records[record_id] = {self.id_field: record_id, self.created_field: self._now()} | self.blank
            return self.edit(self.records[record_id], **fields)

    def edit(self, record, **fields):
        with self._one_at_a_time:
            record.update({self.modified_field: self._now()} | fields)
            return record

    def give(self, record, seller):
        return self.edit(record, **{self.owner_field: self.users[seller]})

    def merge(self, record, into):
        self.merged[record[self.id_field]] = into[self.id_field]
        del self.records[record[self.id_field]]
        return self.edit(into)

    def owner_of(self, record):
        return next((user for user, user_id in self.users.items() if user_id == record.get(self.owner_field)), None)

    @property
    def only(self):
        [record] = self.records.values()
        return record

    def expire_tokens(self):
        self.tokens = [None] * len(self.tokens)

    def _new_token(self, **more):
        self.tokens.append(f"token-{len(self.tokens)}")
        return Response(200, {"access_token": self.tokens[-1], **more})

    def _written(self, request, record, response):
        self.writes.append(request)
        return None if self.after_write(record) is True else response

    def _now(self):
        self._clock = max(datetime.now(UTC), self._clock + timedelta(milliseconds=2))
        return self._clock.isoformat(timespec="milliseconds")


class HubSpot(Crm):
    settings = {
        "type": "hubspot",
        "client_id": "app",
        "client_secret": SECRET,
        "refresh_token": KEY,
        "requests_per_second": 0,
    }
    id_field, created_field, modified_field = "hs_object_id", "createdate", "lastmodifieddate"
    owner_field, email_field, opt_out_field = "hubspot_owner_id", "email", "leadgate_opted_out"
    reason_field, duplicate_field = "leadgate_reason", "leadgate_duplicate_of"
    fields = (
        *("email", "firstname", "lastname", "phone", "company", "jobtitle", "website", "country", "message"),
        *(owner_field, opt_out_field, reason_field, duplicate_field, "leadgate_id", "leadgate_action"),
    )
    blank = {}
    record_id = staticmethod(str)

    def reset(self):
        super().reset()
        self.unsubscribed = []
        self.before_create = lambda: None

    def user_id(self, number):
        return str(81550000 + number)

    def person(self, name, email, **more):
        first, last = name.split()
        return self.add(firstname=first, lastname=last, email=email, country="SE", **more)

    def opt_out(self, record):
        return self.edit(record, hs_email_optout="true")

    def is_opted_out(self, record):
        return "true" in (record.get("hs_email_optout"), record.get(self.opt_out_field))

    def merge(self, record, into):
        """A merge makes a new record."""
        survivor = self.add(
            **{k: v for k, v in (record | into).items() if k not in (self.id_field, self.modified_field)}
        )
        for gone in (record, into):
            super().merge(gone, survivor)
        return self.edit(survivor, hs_merged_object_ids=f"{into[self.id_field]};{record[self.id_field]}")

    def answer(self, request, path, query):
        if path == "/oauth/2026-09/token":
            require(dict(parse_qsl(request.text))["refresh_token"] == KEY, "BAD_REFRESH_TOKEN")
            return self._new_token(expires_in=1800)
        require(request.headers["authorization"][7:] in (KEY, *self.tokens), "EXPIRED_AUTHENTICATION", 401)
        match request.method, path.replace("/2026-09", "/V", 1).strip("/").split("/", 4):
            case "GET", ["crm", "owners", "V"]:
                start = int(query.get("after", 0))
                owners = [{"id": i, "userId": 7, "email": email} for email, i in self.users.items()]
                paging = {"paging": {"next": {"after": str(start + PAGE)}}} if owners[start + PAGE :] else {}
                return Response(200, {"results": owners[start : start + PAGE]} | paging)
            case "GET", ["crm", "properties", "V", "contacts"]:
                return Response(200, {"results": [{"name": name} for name in self.fields]})
            case "GET", ["crm", "objects", "V", "contacts", key]:
                record = self._found(key, query.get("idProperty"))
                properties = {name: record.get(name) for name in query["properties"].split(",")}
                return Response(200, {"id": record[self.id_field], "properties": properties})
            case "POST", ["crm", "objects", "V", "contacts"]:
                return self._create(request, self._valid(request))
            case "PATCH", ["crm", "objects", "V", "contacts", key]:
                record = self.edit(self._found(key), **self._valid(request))
                return self._written(request, record, Response(200, {"id": key}))
            case "POST", ["crm", "objects", "V", "contacts", "merge"]:
                record = self.merge(*(self._found(request.body[key]) for key in ("objectIdToMerge", "primaryObjectId")))
                return self._written(request, record, Response(200, {"id": record[self.id_field]}))
            case "POST", ["communication-preferences", "V", "statuses", email, "unsubscribe-all"]:
                require(query == {"channel": "EMAIL"}, "VALIDATION_ERROR")
                self.unsubscribed.append(email)
                return Response(200, {"status": "COMPLETE"})
        raise RejectedError(404, "NO_SUCH_PATH")

    def error(self, message, code):
        return {"status": "error", "message": message, "category": code, "policyName": code}

    def _valid(self, request):
        require(request.body["properties"].keys() <= self.fields, "VALIDATION_ERROR")
        return request.body["properties"]

    def _create(self, request, properties):
        self.before_create()
        for record_id, record in self.records.items():
            if "email" in properties and record.get("email") == properties["email"]:
                message = f"Contact already exists. Existing ID: {record_id}"
                return Response(409, {"status": "error", "message": message, "category": "CONFLICT"})
        record = self.add(**properties)
        return self._written(request, record, Response(201, {"id": record[self.id_field]}))

    def _found(self, key, by=None):
        while key in self.merged:
            key = self.merged[key]
        found = [record for record in self.records.values() if record.get(by or self.id_field) == key]
        require(found, "OBJECT_NOT_FOUND", 404)
        return found[0]


class Salesforce(Crm):
    settings = {"type": "salesforce", "client_id": "app", "client_secret": SECRET, "requests_per_second": 0}
    id_field, created_field, modified_field = "Id", "CreatedDate", "SystemModstamp"
    owner_field, email_field, opt_out_field = "OwnerId", "Email", "HasOptedOutOfEmail"
    reason_field, duplicate_field = "Leadgate_Reason__c", "Leadgate_Duplicate_Of__c"
    fields = (
        *("FirstName", "LastName", "Company", "Email", "Phone", "Title", "Website", "Description"),
        *(owner_field, opt_out_field, reason_field, duplicate_field, "Leadgate_Id__c", "Leadgate_Action__c"),
    )
    QUEUE = "00GEx000002GhIjMAK"
    blank = {"OwnerId": QUEUE, "HasOptedOutOfEmail": False, "IsConverted": False, "IsDeleted": False}
    _TEXT = r"'((?:[^'\\]|\\.)*)'"

    def reset(self):
        super().reset()
        self.refuses_new = None
        """The errors with which a duplicate rule blocks every new lead."""

    def user_id(self, number):
        return f"005Ex{number:010}AAA"

    def record_id(self, number):
        return f"00QEx{number:010}AAA"

    def person(self, name, email, **more):
        first, last = name.split()
        return self.add(FirstName=first, LastName=last, Email=email, Country="SE", **more)

    def opt_out(self, record):
        return self.edit(record, HasOptedOutOfEmail=True)

    def is_opted_out(self, record):
        return record["HasOptedOutOfEmail"]

    def answer(self, request, path, query):
        if path == "/services/oauth2/token":
            app = f"Basic {b64encode(f'app:{SECRET}'.encode()).decode()}"
            require((request.headers["authorization"], request.text) == (app, "grant_type=client_credentials"), "no")
            return self._new_token(instance_url="https://elsewhere.example")
        if path == "/services/Soap/u/66.0":
            return self._merge(request)
        require(request.headers["authorization"][7:] in self.tokens, "INVALID_SESSION_ID", 401)
        match request.method, path.removeprefix("/services/data/v66.0/").split("/"):
            case "GET", ["query", locator]:
                return self._users(int(locator))
            case "GET", ["query"] if " FROM User " in query["q"]:
                return self._users(0)
            case "GET", ["query" | "queryAll" as resource]:
                return self._leads(query["q"], with_deleted=resource == "queryAll")
            case "GET", ["sobjects", "Lead", "describe"]:
                return Response(200, {"fields": [{"name": name} for name in self.fields]})
            case "PATCH", ["sobjects", "Lead", "Leadgate_Id__c", key]:
                require(request.body.keys() >= {"LastName", "Company"}, "REQUIRED_FIELD_MISSING")
                require(request.body.keys() <= self.fields, "INVALID_FIELD")
                if self.refuses_new:
                    return Response(400, self.refuses_new)
                found = [record for record in self.records.values() if record.get("Leadgate_Id__c") == key]
                record = found[0] if found else self.add(Leadgate_Id__c=key)
                return self._save(request, record, Response(200 if found else 201, {"id": record["Id"]}))
            case "PATCH", ["sobjects", "Lead", record_id]:
                require(request.body.keys() <= self.fields, "INVALID_FIELD")
                require(not self.records[record_id]["IsConverted"], "CANNOT_UPDATE_CONVERTED_LEAD")
                return self._save(request, self.records[record_id], Response(204, b""))
        raise RejectedError(404, "NOT_FOUND")

    def error(self, message, code):
        return [{"errorCode": code or "SERVER_UNAVAILABLE", "message": message, "fields": []}]

    def _save(self, request, record, response):
        by_its_rules = {} if request.headers.get("sforce-auto-assign") == "FALSE" else {"OwnerId": self.QUEUE}
        return self._written(request, self.edit(record, **request.body | by_its_rules), response)

    def _users(self, start):
        users = [{"Id": user_id, "Email": email} for email, user_id in self.users.items()]
        more = {"nextRecordsUrl": f"/services/data/v66.0/query/{start + PAGE}"} if users[start + PAGE :] else {}
        return Response(200, {"records": users[start : start + PAGE], "done": not more} | more)

    def _leads(self, soql, with_deleted):
        by_email = rf"(?: OR \(Email = {self._TEXT} AND IsConverted = false\))?"
        asked = re.fullmatch(
            rf"SELECT ([\w, ]+) FROM Lead WHERE (\w+) = {self._TEXT}{by_email} ORDER BY \w+ LIMIT 1", soql
        )
        require(asked, "MALFORMED_QUERY")
        columns, field, value, email = asked.groups()
        email = email and re.sub(r"\\(.)", r"\1", email)
        deleted = [{"Id": gone, "IsDeleted": True, "MasterRecordId": into} for gone, into in self.merged.items()]
        found = [
            {column: record.get(column) for column in columns.split(", ")}
            for record in (*self.records.values(), *(deleted if with_deleted else ()))
            if record.get(field) in (value, f"{value}AAA") or (email and record.get("Email") == email)
        ]
        return Response(200, {"records": found[:1], "done": True})

    def _merge(self, request):
        sent = ElementTree.fromstring(request.text)
        require(sent.findtext(".//{urn:partner.soap.sforce.com}sessionId") in self.tokens, "INVALID_SESSION_ID", 500)
        into = self.records[sent.findtext(".//{urn:sobject.partner.soap.sforce.com}Id")]
        self.merge(self.records[sent.findtext(".//{urn:partner.soap.sforce.com}recordToMergeIds")], into)
        result = b"<result><success>true</success></result>"
        done = b'<mergeResponse xmlns="urn:partner.soap.sforce.com">%s</mergeResponse>' % result
        return self._written(request, into, Response(200, b"<Envelope><Body>%s</Body></Envelope>" % done))
