"""What senders really post, and the problem details that answer what cannot be read."""

import gzip
import json
import re
from urllib.parse import urljoin

import pytest

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
MEGABYTE = 1024 * 1024
NO_DECISION = "/v1/decisions/01900000-0000-7000-8000-000000000000"


@pytest.fixture
def http(shared_leadgate):
    return shared_leadgate.http


def problem(response):
    """The status and the detail of an answer in the form of RFC 9457."""
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert (set(body), body["status"]) == ({"type", "title", "status", "detail"}, response.status_code)
    return response.status_code, body["detail"]


def logged(http, response):
    """The decision in an answer, which the log must hold too."""
    assert response.status_code == 200, response.text
    decision = response.json()
    assert http.get(f"/v1/decisions/{decision['id']}").json() == decision
    return decision


UNREADABLE = {
    "cut short": (b'{"email": "a@', JSON, 400, "not valid JSON"),
    "trailing comma": (b'{"email": "a@b.example",}', JSON, 400, "line 1 column"),
    "empty": (b"", JSON, 400, "empty"),
    "no UTF-8": (b'{"name": "\xd6zlem"}', JSON, 400, "UTF-8"),
    "no braces": (b'"email": "a@b.example"', FORM, 400, "neither a JSON object nor a form"),
    "broken multipart": (b"email", {"Content-Type": "multipart/form-data; boundary=x"}, 400, "multipart"),
    "a list of leads": (b'[{"email": "a@b.example"}]', JSON, 422, "one JSON object"),
    "a number for text": (b'{"email": 5}', JSON, 422, '"email" must be text, but it is a number'),
    "an object for text": (b'{"message": {"a": 1}}', JSON, 422, '"message" must be text, but it is an object'),
    "deep": (b'{"a":' * 30 + b"1" + b"}" * 30, JSON, 422, "nested more than 20"),
    "bottomless": (b'{"a":' + b"[" * 400_000, JSON, 422, "nested more than 20"),
    "wide": (json.dumps(dict.fromkeys(map(str, range(1001)))).encode(), JSON, 422, "1,001 fields"),
    "oversized": (b" " * (MEGABYTE + 1), JSON, 413, "1 MB"),
    "oversized in chunks": ([b" " * 65536] * 17, JSON, 413, "1 MB"),
    "XML": (b"<lead/>", {"Content-Type": "text/xml"}, 415, "application/json"),
    "compressed": (gzip.compress(b"{}"), JSON | {"Content-Encoding": "gzip"}, 415, "compressed"),
    "long idempotency key": (b"{}", JSON | {"Idempotency-Key": "k" * 256}, 422, "idempotency_key"),
    "no key": (b"{}", JSON | {"Authorization": ""}, 401, "Authorization: Bearer"),
    "wrong key": (b"{}", JSON | {"Authorization": "Bearer guess"}, 401, "unknown or revoked"),
}


@pytest.mark.parametrize(("body", "headers", "status", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_request_is_refused_with_its_cause(shared_leadgate, http, body, headers, status, cause):
    before = shared_leadgate.count("events")
    answered, detail = problem(http.post("/v1/leads", content=body, headers=headers))
    assert (answered, shared_leadgate.count("events")) == (status, before)
    assert cause in detail


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/v1/lead", None, 404, "/docs lists the routes"),
        ("GET", "/v1/leads", None, 405, "POST"),
        ("GET", NO_DECISION, None, 404, "There is no decision"),
        ("GET", "/v1/decisions?limit=0", None, 422, "limit"),
        ("GET", "/v1/decisions?action=asign", None, 422, "asign"),
        ("GET", "/v1/decisions?since=yesterday", None, 422, "since must be a date"),
        ("GET", "/v1/decisions?rule=%00", None, 422, "NUL"),
        ("GET", "/v1/decisions?emial=a@b.example", None, 422, "It takes email, "),
        ("GET", "/v1/decisions?action=block&action=reject", None, 422, "one value"),
        ("GET", "/v1/people?mail=a@b.example", None, 422, "It takes email, "),
        ("POST", f"{NO_DECISION}/review", b"", 400, "empty"),
        ("POST", f"{NO_DECISION}/review", b'{"action', 400, "not valid JSON"),
        ("POST", f"{NO_DECISION}/review", b'{"action": 5}', 422, "action"),
    ],
)
def test_every_other_refusal_names_its_cause_too(http, method, path, body, status, cause):
    answered, detail = problem(http.request(method, path, content=body, headers=JSON))
    assert answered == status
    assert cause in detail


ODD = {
    "NUL": ("a\0b", "ab"),
    "half an emoji": ("a\ud83db", "ab"),
    "right to left": ("\u202eنحتاج إلى ٤٠٠ مقعد",) * 2,
    "emoji": ("👩🏽‍💻🚀",) * 2,
    "SQL": ("'); DROP TABLE decisions; -- :name %s $1 \\u0000",) * 2,
    "markup": ("<script>alert(1)</script> [/bold] {{7*7}} \x1b[2J",) * 2,
    "a huge number": ("9" * 5000 + " seats",) * 2,
    "a long word": ("".join(map(chr, range(0x4E00, 0x5400))),) * 2,
}
FIELDS = ("name", "phone", "company", "title", "website", "country", "employees", "message", "consent", "external_id")


@pytest.mark.parametrize(("text", "stored"), ODD.values(), ids=ODD)
def test_odd_but_readable_text_is_decided_in_any_field(http, text, stored):
    lead = dict.fromkeys((*FIELDS, "occurred_at", text), text) | {"email": "odd@text.example"}
    decision = logged(http, http.post("/v1/leads", content=json.dumps(lead), headers=JSON))
    assert decision["input"]["message"] == decision["input"][stored] == stored


@pytest.mark.parametrize("number", ["1e999", "NaN", "-1", "9" * 30, "9" * 400, "9" * 5000], ids=lambda n: n[:5])
def test_a_number_of_any_size_is_decided(http, number):
    body = f'{{"email": "big@numbers.example", "employees": {number}, "external_id": {number}, "budget": {number}}}'
    assert logged(http, http.post("/v1/leads", content=body, headers=JSON))["action"] != "reject"


def test_a_message_of_a_megabyte_is_logged_whole_and_held_since_part_of_it_is_unread(http):
    message = ("We need 400 seats. " * MEGABYTE)[: MEGABYTE - 100]
    decision = logged(http, http.post("/v1/leads", json={"email": "long@letter.example", "message": message}))
    assert (decision["action"], decision["contact"], decision["input"]["message"]) == ("review", "review", message)


def test_a_bad_address_and_an_unknown_country_are_warned_of_and_not_refused(http):
    lead = {"email": "mira at alder", "phone": "+46 70 123 45 67", "country": "Atlantis"}
    assert len(logged(http, http.post("/v1/leads", json=lead))["warnings"]) == 2


SAME_LEAD = {
    "form": {"data": {"name": "Özlem Ünal"}},
    "form in Windows-1252": {"content": b"name=%D6zlem+%DCnal", "headers": FORM},
    "multipart": {"files": {"name": (None, "Özlem Ünal")}},
    "JSON that curl calls a form": {"content": '{"name": "Özlem Ünal"}', "headers": FORM},
    "JSON with a byte-order mark": {"content": '{"name": "Özlem Ünal"}'.encode("utf-8-sig"), "headers": JSON},
    "JSON in UTF-16": {"content": '{"name": "Özlem Ünal"}'.encode("utf-16"), "headers": JSON},
    "JSON in a named charset": {
        "content": '{"name": "Özlem Ünal"}'.encode("latin-1"),
        "headers": {"Content-Type": "application/json; charset=ISO-8859-1"},
    },
}


@pytest.mark.parametrize("sent", SAME_LEAD.values(), ids=SAME_LEAD)
def test_forms_and_json_give_the_same_lead(http, sent):
    assert logged(http, http.post("/v1/leads", **sent))["input"] == {"name": "Özlem Ünal"}


@pytest.mark.parametrize("files", [None, {"brief": ("brief.pdf", b"%PDF\0\xff")}], ids=["plain", "with a file"])
def test_a_form_keeps_a_multiple_choice_and_a_tick_beats_its_hidden_default(http, files):
    form = {"consent": ["0", "1"], "topic": ["crm", "billing"]}
    expected = {"consent": "1", "topic": ["crm", "billing"]} | ({"brief": "brief.pdf"} if files else {})
    assert logged(http, http.post("/v1/leads", data=form, files=files))["input"] == expected


def test_a_senders_request_id_comes_back_unless_it_could_hold_personal_data(http):
    assert http.get("/nowhere", headers={"X-Request-ID": "trace-7"}).headers["x-request-id"] == "trace-7"
    assert "@" not in http.get("/healthz", headers={"X-Request-ID": "eva@home.example"}).headers["x-request-id"]


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_the_front_page_and_the_api_docs_load_only_from_this_host(shared_leadgate, http, path):
    page = http.get(path, follow_redirects=True)
    links = [urljoin(str(page.url), link) for link in re.findall(r'(?:src|href)="([^"]+)"', page.text)]
    assert len(links) >= 3
    assert all(link.startswith(shared_leadgate.url) for link in links)
    assert {http.get(link).status_code for link in links} == {200}


def test_the_api_docs_describe_a_lead_and_errors_as_they_are_sent(http):
    paths = http.get("/docs/openapi.json").json()["paths"]
    assert "email" in paths["/v1/leads"]["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"]
    for operation in (operation for methods in paths.values() for operation in methods.values()):
        assert list(operation["responses"])[:2] == ["200", "default"]
        assert list(operation["responses"]["default"]["content"]) == ["application/problem+json"]


def test_metrics_count_requests_by_route_and_not_by_id(http):
    http.get(NO_DECISION)
    metrics = http.get("/metrics").text
    assert 'path="/v1/decisions/{decision_id}",status_code="404"' in metrics
    assert NO_DECISION not in metrics
