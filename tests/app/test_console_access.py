"""Who gets into the console, and what they may do there."""

import re
from base64 import b64encode
from uuid import uuid4

import pytest

from tests.app.cast import swede
from tests.browsing import Visitor, words
from tests.running import ADMIN_KEY, Leadgate, eventually

ANYONE = {None, "ingest", "auditor", "ops", "admin"}
READERS = {"auditor", "ops", "admin"}
WRITERS = {"ops", "admin"}
ALLOWED = {
    "GET /": READERS,
    "GET /decisions": READERS,
    "GET /decisions/{decision_id}": READERS,
    "POST /decisions/{decision_id}": WRITERS,
    "GET /people/{person_id}": READERS,
    "POST /people/{person_id}/owner": WRITERS,
    "POST /people/{person_id}/consent": WRITERS,
    "POST /people/{person_id}/merges/{merge_id}/undo": WRITERS,
    "GET /review": READERS,
    "GET /review/{decision_id}": READERS,
    "POST /review/{decision_id}": WRITERS,
    "GET /spot-checks": READERS,
    "POST /spot-checks/{decision_id}": WRITERS,
    "GET /policy": READERS,
    "POST /policy/check": WRITERS,
    "POST /policy/replay": WRITERS,
    "POST /policy/apply": WRITERS,
    "GET /policy/versions/{version}": READERS,
    "POST /policy/versions/{version}": WRITERS,
    "GET /try": WRITERS,
    "POST /try": WRITERS,
    "GET /connections": READERS,
    "POST /connections/check": WRITERS,
    "POST /connections/deliveries/retry": WRITERS,
    "POST /connections/events/retry": WRITERS,
    "GET /static/{file_path}": ANYONE,
    "GET /sign-in": ANYONE,
    "POST /sign-in": ANYONE,
    "POST /sign-out": ANYONE,
}


@pytest.fixture
def leadgate(shared_leadgate):
    return shared_leadgate


def routes(leadgate):
    return {
        f"{method} {route.path_format.removeprefix('/console') or '/'}"
        for route in leadgate.app.routes
        if route.path.startswith("/console")
        for method in route.methods - {"OPTIONS", "HEAD"}
    }


def request(visitor, route, **form):
    method, path = re.sub(r"\{\w+\}", str(uuid4()), route).split()
    return visitor.http.request(method, path, data=form if method == "POST" else None)


def is_let_in(visitor, route):
    response = request(visitor, route, _csrf_token=visitor.token)
    assert response.status_code < 500
    is_sent_to_sign_in = "sign-in" in response.headers.get("location", "") and route != "POST /sign-out"
    return response.status_code != 403 and not is_sent_to_sign_in


def is_signed_in(visitor):
    return visitor.open("/review").url.path == "/console/review"


def test_every_route_lets_in_its_roles_and_no_others(leadgate):
    visitors = {role: Visitor(leadgate, role and leadgate.new_key(f"an {role}", role)) for role in ANYONE}
    assert routes(leadgate) == ALLOWED.keys()
    assert {route: {role for role in ANYONE if is_let_in(visitors[role], route)} for route in ALLOWED} == ALLOWED


def test_no_form_is_taken_without_this_browsers_token(leadgate):
    visitor, another = Visitor(leadgate), Visitor(leadgate)
    for route in (route for route in routes(leadgate) if route.startswith("POST")):
        for form in ({}, {"_csrf_token": another.token}):
            refused = request(visitor, route, **form)
            assert (refused.status_code, "Nothing was changed" in words(refused)) == (403, True), route


def test_a_token_that_is_no_ascii_text_is_refused(leadgate):
    visitor = Visitor(leadgate)
    for sent in ({"data": {"_csrf_token": "é" * 128}}, {"files": {"_csrf_token": ("token", visitor.token)}}):
        assert visitor.http.post("/sign-out", **sent).status_code == 403


def spoil(visitor, ending, value):
    [cookie] = [one for one in visitor.http.cookies.jar if one.name.endswith(ending)]
    cookie.value = value


@pytest.mark.parametrize("value", ["short", "f" * 128, "%C3%A9" * 128])
def test_a_damaged_csrf_cookie_fails_one_form_and_is_replaced_by_the_next_page(leadgate, value):
    visitor = Visitor(leadgate)
    spoil(visitor, "_csrf", value)
    assert visitor.submit("/sign-out").status_code == 403
    visitor.token = re.search(r'name="_csrf_token" value="(\w+)"', visitor.open("/review").text)[1]
    assert visitor.submit("/sign-out").status_code == 200


@pytest.mark.parametrize("expiry", [b"{", b"\xff", b"{}", b"[]", b'{"expires_at": "x"}', b'{"expires_at": 1e99}'])
def test_a_damaged_session_is_no_session(leadgate, expiry):
    visitor = Visitor(leadgate)
    spoil(visitor, "_session", b64encode(b"additional_authenticated_data=" + expiry).decode())
    assert visitor.open("/review").url.path == "/console/sign-in"


@pytest.mark.parametrize("name", ["%00", "a" * 300, "console.css/a", "swagger-ui.css/a"])
def test_a_name_that_no_file_can_have_is_not_found(leadgate, name):
    for folder in ("/console/static", "/assets/swagger"):
        assert leadgate.http.get(f"{folder}/{name}").status_code == 404


def test_an_unknown_key_and_an_ingest_key_are_told_why_they_cannot_sign_in(leadgate):
    assert "This key is unknown or revoked" in words(Visitor(leadgate, "lg_unheard-of").greeting)
    assert "This key can only send leads" in words(Visitor(leadgate, leadgate.new_key("ingest", "ingest")).greeting)


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/console/decisions?action=block", "/console/decisions?action=block"),
        ("https://elsewhere.example/console", "/console"),
        ("//elsewhere.example", "/console"),
        ("/console/../docs", "/console"),
    ],
)
def test_signing_in_leads_to_the_page_that_was_wanted_but_never_out_of_the_console(leadgate, wanted, reached):
    visitor = Visitor(leadgate, key=None)
    signed_in = visitor.http.post("/sign-in", data={"_csrf_token": visitor.token, "key": ADMIN_KEY, "then": wanted})
    assert signed_in.headers["location"] == reached


def test_a_session_ends_at_signing_out_and_when_its_key_is_revoked_even_if_the_name_is_given_again(leadgate):
    key = leadgate.new_key("grace", "ops")
    leaving, staying = Visitor(leadgate, key), Visitor(leadgate, key)
    leaving.submit("/sign-out")
    assert (is_signed_in(leaving), is_signed_in(staying)) == (False, True)

    leadgate.run("keys", "revoke", "grace")
    leadgate.new_key("grace", "ops")
    eventually(lambda: not is_signed_in(staying))


def test_a_session_and_an_open_form_work_on_another_replica(leadgate):
    visitor = Visitor(leadgate)
    with Leadgate(leadgate.settings.database_url, leadgate.folder) as replica:
        visitor.http.base_url = f"{replica.url}/console"
        assert "Assigned to" in words(visitor.submit("/try", email="gil@oakum.example", country="SE"))


def test_cookies_hide_the_key_stay_in_the_console_and_are_secure_behind_https(leadgate):
    visitor = Visitor(leadgate)
    assert not any(ADMIN_KEY in cookie.value for cookie in visitor.http.cookies.jar)
    assert [(one.path, one.has_nonstandard_attr("HttpOnly")) for one in visitor.http.cookies.jar] == [
        ("/console", True)
    ] * 2
    assert "Secure" in visitor.http.get("/", headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]


def test_the_api_neither_sets_nor_takes_a_cookie_and_its_docs_leave_out_the_console(leadgate):
    cookies = "; ".join(f"{name}={value}" for name, value in Visitor(leadgate).http.cookies.items())
    assert leadgate.http.get("/v1/policy", headers={"Authorization": "", "Cookie": cookies}).status_code == 401
    assert "set-cookie" not in leadgate.http.post("/v1/leads", json={"email": "kai@dune.example"}).headers
    assert not [path for path in leadgate.get("/docs/openapi.json")["paths"] if "console" in path]


def test_an_auditor_is_offered_no_change_and_what_they_read_is_recorded(leadgate):
    decision = swede(leadgate, "Ines Falk", "ines@norvik.example")
    auditor = Visitor(leadgate, leadgate.new_key("ruth", "auditor"))
    paths = ("/decisions?email=ines@norvik.example", f"/decisions/{decision.id}", f"/people/{decision.person_id}")
    for path in paths:
        page = auditor.open(path)
        assert ("Ines Falk" in words(page), 'method="post"' in page.text.partition("<main>")[2]) == (True, False)
    auditor.open("/connections")
    assert leadgate.sql("SELECT what, subject_id::text FROM accesses WHERE who = 'ruth' ORDER BY id") == [
        ("GET /console/decisions", None),
        ("GET /console/decisions/{decision_id}", decision.id),
        ("GET /console/people/{person_id}", decision.person_id),
        ("GET /console/connections", None),
    ]
