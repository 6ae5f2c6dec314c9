"""A running service with every kind of source. No request gets a 500, and no event crashes its job."""

import json
import re
from itertools import count
from types import SimpleNamespace
from urllib.parse import quote, urlencode

import pytest
import requests
import schemathesis
from hypothesis import given
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from tests.app.cast import ADA, BO, person, swede
from tests.browsing import Visitor
from tests.fuzz.mutations import as_json, cases, damaged, refilled, reshaped, texts
from tests.fuzz.test_readers import LEAD, POLICY, yaml_like
from tests.receivers import Automation, Graph, HubSpot
from tests.running import ADMIN_KEY
from tests.senders import SOURCES, TOKEN, deliveries, events, hubspot_event, post, sample
from tests.vendors import OpenAIChat

# The service's own thread calls `random`, which Hypothesis takes for a strategy's doing.
pytestmark = pytest.mark.filterwarnings("ignore:Do not use the `random` module", "ignore:Generating overly large repr")

SAMPLES = {
    **{name: f"{name}.json" for name in ("typeform", "tally", "webflow", "google-ads", "postmark", "hubspot-workflow")},
    "form": "standard-webhooks.json",
    "standard": "standard-webhooks.json",
    "hubspot": "hubspot-app.json",
    "meta": "meta-lead-ads.json",
    "salesforce": "salesforce-outbound-message.xml",
    "site": "salesforce-web-to-lead.urlencoded",
}
EVENT_IDS = re.compile(
    rb"q7w2n5xk0c8|Rv8LqP2|6ae9eb15c3f|CjgKEAiA|e4a1907c|2871450913|904417726|1290457783162094|04lEx00000Hk2L"
)
"""Those of the samples. Sent unchanged, they would make every case but the first a retry."""
FORM = {"content-type": "application/x-www-form-urlencoded"}
PAGES = {
    "GET /": "period price",
    "GET /sign-in": "then",
    "POST /sign-in": "key then",
    "GET /decisions": "email action rule owner first last cursor",
    "GET /decisions/{decision_id}": "",
    "POST /decisions/{decision_id}": "action to note",
    "GET /review": "after",
    "GET /review/{decision_id}": "after",
    "POST /review/{decision_id}": "action to note",
    "GET /spot-checks": "at",
    "POST /spot-checks/{decision_id}": "label.owner",
    "GET /people/{person_id}": "",
    "POST /people/{person_id}/owner": "owner",
    "POST /people/{person_id}/consent": "kind source",
    "POST /people/{person_id}/merges/{merge_id}/undo": "",
    "GET /try": "",
    "POST /try": "name email phone country message others",
    "GET /connections": "",
    "POST /connections/check": "",
    "POST /connections/deliveries/retry": "id",
    "POST /connections/events/retry": "id",
    "GET /policy": "",
    "POST /policy/check": "text based_on period reason",
    "POST /policy/replay": "text based_on period reason",
    "POST /policy/apply": "text based_on period reason",
    "GET /policy/versions/{version}": "",
    "POST /policy/versions/{version}": "reason",
    "POST /sign-out": "",
}
HEADERS = [
    *(("form", name) for name in ("content-type", "content-encoding", "idempotency-key")),
    *(("standard", f"webhook-{name}") for name in ("id", "signature", "timestamp")),
    *(("webflow", f"x-webflow-{name}") for name in ("signature", "timestamp")),
    *(("hubspot", f"x-hubspot-{name}") for name in ("signature-v3", "request-timestamp")),
    *((source, f"{source}-signature") for source in ("tally", "typeform")),
    ("hubspot-workflow", "x-hubspot-signature"),
    ("meta", "x-hub-signature-256"),
    ("postmark", "authorization"),
]
CONFORMANCE = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def service(shared_configured):
    with Graph() as graph, HubSpot() as hubspot, Automation() as automation, OpenAIChat() as llm:
        contact = json.loads(sample("hubspot-contact-fetch.json"))
        hubspot.add(contact["id"], **contact["properties"])
        site = SOURCES["form"] | {"redirect": automation.url, "id": "meta.id", "fields": {"company": "people.0.at"}}
        sections = {
            "sources": SOURCES | {"meta": graph.entry(), "site": site},
            "sinks": {"hubspot": hubspot.entry(actions=[]), "zap": automation.entry(actions=["block"])},
            "policy": "spot_checks: 1",
            "llm": llm.entry(timeout=120),
        }
        with shared_configured(**sections) as leadgate:
            leadgate.edit_policy("llm_required.yes: {above: 0.70}", "email: mira@alder.example")
            yield SimpleNamespace(leadgate=leadgate, automation=automation, meta=graph, hubspot=hubspot)


@pytest.fixture
def leadgate(service, logged):
    yield service.leadgate
    service.leadgate.forget_leads()
    assert [line for line in logged if re.search(r'"(\w+\.crashed|model\.failed)"', line)] == []


@pytest.fixture
def real(service, leadgate):
    """Values that the service knows, by the names of the parameters that take them."""
    service.automation.fails(410, times=1)
    blocked = leadgate.send(email="pat@rival.example")
    mira, again = (swede(leadgate, "Mira Holt", "mira@alder.example") for _ in range(2))
    held = leadgate.send(email="max@gorecorp.example", message="Refund me today or I will sue you.")
    post(leadgate, "form", [{"email": "ren@solace.example"}, {"colour": "green"}])
    event_ids = [event.id for event in events(leadgate, source="form")]
    decided, version = (mira, held, blocked), leadgate.get("/v1/policy")["version"]
    decision_ids, person_ids = [one.id for one in decided], [one.person_id for one in decided]
    return {
        **dict.fromkeys(("decision_id", "cursor", "after", "at"), decision_ids),
        **dict.fromkeys(("version", "based_on"), (version,)),
        **dict.fromkeys(("owner", "to"), (ADA, BO, "max@seller.example")),
        "person_id": person_ids,
        "into": person_ids[::-1],
        "lead_id": [mira.lead_id],
        "merge_id": [person(leadgate, again)["merges"][0]["id"]],
        "event_id": event_ids[::-1],
        "delivery_id": [deliveries(leadgate)[0].id],
        "id": [event_ids[-1], deliveries(leadgate)[0].id],
        "source": ["form", *SAMPLES],
        "email": ["mira@alder.example"],
        "team": ["smb"],
        "labels": [{"owner": "smb"}],
        **dict.fromkeys(("since", "until", "first", "last"), ("2020-01-31", "2199-12-31")),
    }


@st.composite
def mostly_real(draw, given, real):
    """A made-up id would end at a 404, before any of the work."""
    known = (name for name in given if name in real and draw(st.integers(0, 5)) < 5)
    return given | {name: real[name][draw(st.integers(0, len(real[name]) - 1))] for name in known}


def sent_to(leadgate, case):
    is_hook = case.path.startswith("/v1/hooks")
    if is_hook and case.method == "GET":
        case.path_parameters, case.query = {"source": "meta"}, {"hub.mode": "subscribe", "hub.verify_token": "our-word"}
    headers = {"Authorization": f"Bearer {TOKEN if is_hook else ADMIN_KEY}"}
    with requests.Session() as session:
        session.trust_env = False
        return case.call(leadgate.url, session, headers, allow_redirects=False, timeout=120)


def test_every_answer_is_as_the_openapi_document_says(leadgate, real):
    document = schemathesis.openapi.from_dict(leadgate.get("/docs/openapi.json"))
    operations = sorted((one.ok() for one in document.get_all_operations()), key=lambda one: "erase" in one.path)
    statuses = {operation.label: set() for operation in operations}
    for operation in operations:

        @cases(4)
        @given(operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE), st.data())
        def conforms(case, data):
            for part in ("path_parameters", "query", "body"):
                if isinstance(getattr(case, part), dict):
                    setattr(case, part, data.draw(mostly_real(getattr(case, part), real)))
            response = sent_to(leadgate, case)
            case.validate_response(response, checks=CONFORMANCE)
            statuses[case.operation.label].add(response.status_code)

        conforms()
    assert [label for label, found in statuses.items() if found <= {401, 404}] == []


@pytest.mark.parametrize("source", SAMPLES)
def test_a_damaged_event_is_refused_or_gets_its_outcome(leadgate, source):
    whole = sample(SAMPLES[source])
    if SAMPLES[source].endswith(".json"):
        shapes = reshaped(json.loads(whole)).map(as_json)
    else:
        shapes = refilled(whole) if source == "salesforce" else damaged(whole)
    numbers = count(1)

    @cases(8)
    @given(st.one_of(shapes, shapes, shapes, damaged(whole)))
    def is_taken_or_refused(body):
        body = EVENT_IDS.sub(lambda known: b"%s%d" % (known[0], next(numbers)), body)
        response = post(leadgate, source, body, headers=FORM if source == "site" else None)
        assert response.status_code in (200, 303, 400, 401, 413, 415, 422), response.text

    is_taken_or_refused()
    assert "pending" not in {event.state for event in events(leadgate)}


def test_a_hook_with_a_nonsensical_header_is_taken_or_refused(leadgate):
    @cases(4)
    @given(st.sampled_from([b"", b"v1,", b"Basic "]), texts)
    def is_taken_or_refused(start, text):
        value = (start + re.sub(rb"[\x00-\x1f\x7f]", b"", text.encode(errors="surrogatepass"))).strip()
        for source, header in HEADERS:
            response = post(leadgate, source, b"{}", headers={header: value})
            assert response.status_code in (200, 400, 401, 415), response.text

    is_taken_or_refused()


@pytest.mark.parametrize(("source", "fetched"), [("meta", "meta-lead-fetch"), ("hubspot", "hubspot-contact-fetch")])
def test_a_damaged_lead_that_is_fetched_for_an_event_crashes_nothing(service, leadgate, source, fetched):
    numbers, vendor = count(1), getattr(service, source)

    @cases(4)
    @given(reshaped(json.loads(sample(f"{fetched}.json"))))
    def gets_its_outcome(lead):
        vendor.responds(as_json(lead), times=1)
        change = {"entry": [{"changes": [{"value": {"leadgen_id": next(numbers)}}]}]}
        event = change if source == "meta" else hubspot_event({"hs_object_id": next(numbers)})
        assert post(leadgate, source, event).status_code == 200
        leadgate.skip_waits()

    gets_its_outcome()


def test_a_damaged_lead_is_refused_or_decided_and_can_be_shown(leadgate):
    visitor = Visitor(leadgate)

    @cases(15)
    @given(reshaped(LEAD).map(as_json) | damaged(urlencode(LEAD).encode()))
    def is_refused_or_shown(body):
        response = leadgate.http.post("/v1/leads", content=body, headers=FORM)
        assert response.status_code in (200, 400, 422), response.text
        if decision := response.json().get("id"):
            assert visitor.open(f"/decisions/{decision}").status_code == 200
            assert leadgate.get(f"/v1/decisions/{decision}/explanation")

    is_refused_or_shown()
    assert not [table for table in leadgate.get("/v1/audit/verification")["changed"] if table.startswith("decision")]


def test_a_contact_that_lists_endless_merges_is_decided(leadgate):
    merged = ";".join(map(str, range(2, 40_000)))
    post(
        leadgate, "hubspot-workflow", {"hs_object_id": 1, "email": "ren@solace.example", "hs_merged_object_ids": merged}
    )
    assert [event.state for event in events(leadgate)] == ["decided"]


@pytest.mark.parametrize("at", ["0001-01-01T00:00:00Z", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"])
def test_an_opt_out_at_either_end_of_time_is_refused(leadgate, at):
    address = f"/v1/people/{leadgate.send(email='eva@home.example').person_id}/consent"
    response = leadgate.http.post(address, json={"kind": "opt_out", "source": "call", "occurred_at": at})
    assert response.json()["detail"].startswith("occurred_at lies")


def test_no_form_or_address_breaks_a_page_of_the_console(leadgate, real):
    visitor = Visitor(leadgate)
    raw = texts.map(lambda text: text.encode(errors="surrogatepass"))
    drafts = yaml_like(POLICY.replace(b"phrases.txt", b"[guest post]"))
    usual = real | {
        "action": ["assign", "release", "merge", "opt_out"],
        "key": [ADMIN_KEY],
        "kind": ["opt_out", "opt_in"],
        "label.owner": ["smb"],
        "period": ["7d"],
        "text": [leadgate.policy_file.read_text() + "# edited"],
    }

    def fuzz(method, path, names):
        anything = {name: drafts if name == "text" else raw for name in (*names, *re.findall(r"{(\w+)}", path))}

        @cases(3)
        @given(st.fixed_dictionaries(anything).flatmap(lambda sent: mostly_real(sent, usual)))
        def answers(sent):
            address = path.format_map({name: quote(value, safe="") or "-" for name, value in sent.items()})
            form = urlencode({name: sent[name] for name in names})
            if method == "GET":
                response = visitor.http.get(f"{address}?{form}")
            else:
                response = visitor.http.post(address, content=f"{form}&_csrf_token={visitor.token}", headers=FORM)
            assert response.status_code < 500, response.text

        answers()

    for page, names in PAGES.items():
        fuzz(*page.split(), names.split())


def test_every_page_of_the_console_is_among_those_tried(service):
    served = {
        f"{method} {route.path_format.removeprefix('/console') or '/'}"
        for route in service.leadgate.app.routes
        if route.path.startswith("/console") and "/static" not in route.path
        for method in route.methods & {"GET", "POST"}
    }
    assert served == PAGES.keys()
