"""What each sender posts, and what comes of it. One service serves the whole file, and is emptied after each test."""

# ruff: noqa: E501  (a sample or a test vector is a line)

import json
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import msgspec
import pytest

from app.sources.hook import Hook
from app.sources.vendors.hubspot import HubSpotWorkflow
from pipeline.normalising import normalise
from tests.receivers import Automation, Graph, HubSpot
from tests.running import at_once
from tests.senders import ORG, SOURCES, TOKEN, events, hubspot_event, mac, outbound_message, post, sample

FORM = {"content-type": "application/x-www-form-urlencoded"}
THANKS, OTHER_THANKS = "https://seller.example/thanks", "https://www.acme.example/thanks"
V3 = {
    "secret": "cfc68c0b-4b4e-4ef8-b764-95350e4ea479",
    "public_url": "https://webhook.site/335453f5-94b3-49d9-b684-a55354d4b8df",
}
V2 = {"secret": "yyyyyyyy-yyyy-yyyy-yyyy-yyyyyyyyyyyy", "public_url": "https://www.example.com/webhook_uri"}
"""These addresses are text that the published signatures cover. Nothing calls them."""
REN = {"name": "Ren Okada", "email": "ren@solace.example", "country": "SE"}


@pytest.fixture(scope="module")
def graph():
    with Graph() as graph:
        yield graph


@pytest.fixture(scope="module")
def service(shared_configured, graph):
    with HubSpot() as hubspot:
        contact = json.loads(sample("hubspot-contact-fetch.json"))
        hubspot.add(contact["id"], **contact["properties"])
        sources = SOURCES | {
            "meta": graph.entry(fields={"consent": "optional_1"}),
            "typeform": SOURCES["typeform"] | {"fields": {"employees": "team_size"}},
            "site": SOURCES["form"] | {"honeypot": "fax", "redirect": THANKS, "other_redirects": [OTHER_THANKS]},
            "zap": SOURCES["form"] | {"id": "meta.id", "fields": {"email": "people.0.at", "company": "name"}},
            "v3": {"type": "hubspot-workflow"} | V3,
            "v2": {"type": "hubspot-workflow"} | V2,
        }
        with shared_configured(sources=sources, sinks={"hubspot": hubspot.entry(actions=[])}) as service:
            yield service


@pytest.fixture
def leadgate(service):
    yield service
    service.forget_leads()


def leads(leadgate):
    leadgate.finish_jobs()
    return [msgspec.to_builtins(normalise(decision.input)) for decision in leadgate.decisions()]


SAMPLES = {
    "standard-webhooks.json": ("standard", "Corwin Ashgrove", "corwin@meridian-tiles.example", {"phone": "+12125550139", "consent": "granted", "message": "Please get in touch about an annual contract."}),
    "typeform.json": ("typeform", "Priyamvada Thornquist", "priya@tessellate-health.example", {"employees": 125, "consent": "granted", "company": "Tessellate Health", "message": "We need regional routing.\nBudget is approved."}),
    "tally.json": ("tally", "Zoë Abernault", "zoe@fernhollow.example", {"phone": "+447700900236", "consent": "granted", "company": "Fernhollow Studio", "message": "Is there a plan for small agencies?"}),
    "webflow.json": ("webflow", "Liesel Marchbank", "liesel@oxbow-analytics.example", {"company": "Oxbow Analytics", "consent": "granted"}),
    "google-ads.json": ("google-ads", "Emeric Stavely", "emeric@granite-yard.example", {"phone": "+13035550151", "company": "Granite Yard Supply", "message": "Routing leads to five depots"}),
    "meta-lead-ads.json": ("meta", "Noor Vasquette", "noor@saltmarsh-bakery.example", {"company": "Saltmarsh Bakery", "message": "Wholesale ordering", "consent": "granted"}),
    "postmark.json": ("postmark", "Anselm Whitlow", "anselm@kestrel-marine.example", {"message": "Pricing for 80 users\n\nHello,\n\nCould you send pricing for 80 users?\n\nAnselm Whitlow\nIT Director, Kestrel Marine\n+44 20 7946 0712"}),
    "hubspot-app.json": ("hubspot", "Maren Oakhurst", "maren.oakhurst@larkfield-freight.example", {"title": "Head of Operations", "external_id": "164220871455"}),
    "hubspot-workflow.json": ("hubspot-workflow", "Tobiah Renwick", "t.renwick@quillon-labs.example", {"company": "Quillon Labs", "external_id": "164220990127"}),
    "hubspot-workflow-all-properties.json": ("hubspot-workflow", "Tobiah Renwick", "t.renwick@quillon-labs.example", {"phone": "+442079460321", "external_id": "164220990127"}),
}  # fmt: skip


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_gives_its_lead_once_however_often_it_is_sent(leadgate, name):
    source, person, email, rest = SAMPLES[name]
    answers = at_once(lambda _: post(leadgate, source, sample(name), key="msg_1"), range(3))
    assert {(answer.status_code, answer.text) for answer in answers} == {(200, "{}")}
    [lead] = leads(leadgate)
    assert lead.items() >= ({"name": person, "email": email} | rest).items()
    assert "warnings" not in lead

    assert post(leadgate, source, sample(name), key="msg_1").status_code == 200
    assert len(leads(leadgate)) == 1


def test_the_rate_limit_spares_a_sender_that_would_not_retry(leadgate):
    with patch("app.keys.limits.RateLimit.wait_for", return_value=30):
        statuses = [post(leadgate, name, sample(f"{name}.json")).status_code for name in ("tally", "google-ads")]
    assert statuses == [429, 200]
    assert [lead["name"] for lead in leads(leadgate)] == ["Emeric Stavely"]


def test_salesforce_gets_one_ack_for_two_leads_of_which_one_has_opted_out(leadgate):
    for _ in range(2):
        answer = post(leadgate, "salesforce", sample("salesforce-outbound-message.xml"))
        assert (answer.status_code, answer.content) == (200, sample("salesforce-ack.xml"))
        assert answer.headers["content-type"].startswith("text/xml")
    dray, ines = sorted(leads(leadgate), key=lambda lead: lead["name"])
    assert (ines["name"], ines["company"], ines["external_id"]) == (
        "Inès Calloway",
        "Harrow & Vane Ltd",
        "00QEx00000Tu7VwMAJ",
    )
    assert (dray["consent"], len(leadgate.decisions(action="block"))) == ("withdrawn", 1)


def test_a_browser_is_sent_on_only_to_a_listed_address(leadgate):
    answer = post(leadgate, "site", sample("salesforce-web-to-lead.urlencoded"), headers=FORM)
    assert (answer.status_code, answer.headers["location"]) == (303, OTHER_THANKS)
    [lead] = leads(leadgate)
    assert (lead["name"], lead["email"], lead["country"]) == ("Odile Farrant", "odile+demo@brightmoor.example", "US")

    elsewhere = b"email=a@b.example&redirect=https://elsewhere.example/%0d%0aSet-Cookie:x"
    assert post(leadgate, "site", elsewhere, headers=FORM).headers["location"] == THANKS
    assert "Thank you" in post(leadgate, "form", elsewhere, headers=FORM | {"accept": "text/html"}).text


def test_a_script_on_another_origin_gets_an_answer_that_it_may_read_and_no_redirect(leadgate):
    answer = post(leadgate, "site", b"email=a@b.example", headers=FORM | {"sec-fetch-mode": "cors"})
    assert (answer.status_code, answer.headers["access-control-allow-origin"], len(leads(leadgate))) == (200, "*", 1)


def test_a_robot_that_fills_the_honeypot_is_thanked_and_not_routed(leadgate):
    parts = {"email": (None, "bot@spam.example"), "fax": (None, "1")}
    assert leadgate.http.post(f"/v1/hooks/site?token={TOKEN}", files=parts).status_code == 303
    assert ([event.state for event in events(leadgate)], leads(leadgate)) == (["ignored"], [])


@pytest.mark.parametrize(
    ("source", "name"),
    [(source, name) for name, (source, *_) in SAMPLES.items()]
    + [("salesforce", "salesforce-outbound-message.xml"), ("form", "hubspot-workflow.json")],
)
def test_a_wrong_proof_is_refused_and_nothing_is_stored(service, source, name):
    answer = post(service, source, sample(name), forged=True)
    assert (answer.status_code, "message" if source == "google-ads" else "detail") in [
        (401, key) for key in answer.json()
    ]
    assert service.count("events") == 0


def test_no_proof_or_one_outside_ascii_is_refused(service):
    proofs = (
        "typeform-signature",
        "tally-signature",
        "x-webflow-signature",
        "x-hub-signature-256",
        "webhook-signature",
    )
    odd = dict.fromkeys(
        (*proofs, "x-hubspot-signature-v3", "webhook-id", "webhook-timestamp", "authorization"), b"\xe9"
    )
    for source in (*SOURCES, "meta"):
        for headers in ({}, odd):
            assert service.http.post(f"/v1/hooks/{source}", json=REN, headers=headers).status_code == 401


@pytest.mark.parametrize("source", ["standard", "webflow", "hubspot"])
def test_a_time_stamp_that_is_stale_or_ahead_is_refused(service, source):
    assert [post(service, source, REN, age=age).status_code for age in (400, -400)] == [401, 401]
    assert service.count("events") == 0


def test_a_message_from_another_org_is_refused(service):
    from_a_sandbox = sample("salesforce-outbound-message.xml").replace(ORG.encode(), b"00DEx000009ZzZzMAK")
    assert "org_id" in post(service, "salesforce", from_a_sandbox).json()["detail"]


ZOE = '{"name":"Zoë"}'
VECTORS = {
    "HubSpot v3": ("v3", 1752613922, '[{"eventId":531833541,"subscriptionId":3923621,"portalId":48807704,"appId":16111050,"occurredAt":1752613920733,"subscriptionType":"contact.creation","attemptNumber":0,"objectId":138017612137,"changeFlag":"CREATED","changeSource":"CRM_UI","sourceId":"userId:76023669"}]', {"X-HubSpot-Request-Timestamp": "1752613922216", "X-HubSpot-Signature-v3": "gbj1XPRvUt0noT7i7fXfTzOD4sLzQmf0VT28ZYq0EYg="}),
    "HubSpot v2": ("v2", 0, '{"example_field":"example_value"}', {"X-HubSpot-Signature-Version": "v2", "X-HubSpot-Signature": "9569219f8ba981ffa6f6f16aa0f48637d35d728c7e4d93d0d52efaa512af7900"}),
    "HubSpot v1": ("v2", 0, '[{"eventId":1,"subscriptionId":12345,"portalId":62515,"occurredAt":1564113600000,"subscriptionType":"contact.creation","attemptNumber":0,"objectId":123,"changeSource":"CRM","changeFlag":"NEW","appId":54321}]', {"X-HubSpot-Signature-Version": "v1", "X-HubSpot-Signature": "232db2615f3d666fe21a8ec971ac7b5402d33b9a925784df3ca654d05f4817de"}),
    "Standard Webhooks": ("standard", 1614265330, '{"test": 2432232314}', {"webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp": "1614265330", "webhook-signature": "v1,bm90IG91cnM= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="}),
    "Typeform": ("typeform", 0, ZOE, {"Typeform-Signature": "sha256=yu9LDOUvE8bUccIah90e/QoR9WzMn1IJxnvlSYa+I0Y="}),
    "Tally": ("tally", 0, ZOE, {"Tally-Signature": "yu9LDOUvE8bUccIah90e/QoR9WzMn1IJxnvlSYa+I0Y="}),
    "Tally, printed otherwise": ("tally", 0, '{ "name": "Zo\\u00eb" }', {"Tally-Signature": "yu9LDOUvE8bUccIah90e/QoR9WzMn1IJxnvlSYa+I0Y="}),
    "Meta": ("meta", 0, ZOE, {"X-Hub-Signature-256": "sha256=caef4b0ce52f13c6d471c21a87dd1efd0a11f56ccc9f5209c67be54986be2346"}),
    "Webflow": ("webflow", 1793714709, ZOE, {"x-webflow-timestamp": "1793714709000", "x-webflow-signature": "93dc99b21d5e85cc6d2a4f477f3e14eefdda79cb4df168b05ae31d349782a94d"}),
}  # fmt: skip


@pytest.mark.parametrize(("source", "now", "body", "headers"), VECTORS.values(), ids=VECTORS)
def test_the_test_vectors_pass(leadgate, source, now, body, headers):
    with (
        patch("app.sources.signatures.time", return_value=now),
        patch("standardwebhooks.webhooks.datetime", wraps=datetime) as clock,
    ):
        clock.now.return_value = datetime.fromtimestamp(now, UTC)
        for sent, status in ((body, 200), (body.replace("e", "E", 1), 401)):
            assert leadgate.http.post(f"/v1/hooks/{source}", content=sent, headers=headers).status_code == status


def test_hubspots_vector_for_a_request_without_a_body_passes():
    signature = {"x-hubspot-signature": "eee2dddcc73c94d699f5e395f4b9d454a069a6855fbfa152e91e88823087200e"}
    HubSpotWorkflow(**V2).verify(Hook(signature, method="GET"))


def test_hubspots_signature_covers_the_address_with_some_escapes_undone(leadgate):
    now = int(datetime.now(UTC).timestamp() * 1000)
    signed = mac(f"POST{leadgate.url}/v1/hooks/hubspot?b=a@b%20c&a=1[]{now}".encode())
    headers = {"x-hubspot-request-timestamp": str(now), "x-hubspot-signature-v3": msgspec.to_builtins(signed)}
    assert leadgate.http.post("/v1/hooks/hubspot?b=a%40b%20c&a=1", content="[]", headers=headers).status_code == 200


def test_meta_gets_its_challenge_back_as_plain_text_if_it_knows_our_word(service):
    def shake(word, source="meta"):
        query = {"hub.mode": "subscribe", "hub.verify_token": word, "hub.challenge": "<b>1158"}
        return service.http.get(f"/v1/hooks/{source}", params=query)

    assert (shake("our-word").text, shake("our-word").headers["content-type"]) == (
        "<b>1158",
        "text/plain; charset=utf-8",
    )
    assert [shake("guess").status_code, shake("our-word", "form").status_code, shake("", "none").status_code] == [
        401,
        404,
        404,
    ]


def changed(name, old, new):
    assert old.encode() in sample(name)
    return sample(name).replace(old.encode(), new.encode())


NO_LEADS = {
    "Google's test": ("google-ads", changed("google-ads.json", '"is_test": false', '"is_test": true')),
    "Meta's test": ("meta", changed("meta-lead-ads.json", "1290457783162094", "444444444444")),
    "HubSpot's test": ("hubspot", [hubspot_event({"hs_object_id": 123})]),
    "a deal": ("hubspot", [hubspot_event({"hs_object_id": 164220871455}, "object.creation", objectTypeId="0-3")]),
    "a ping": ("standard", {"type": "webhook.ping", "data": REN}),
    "an automatic reply": ("postmark", changed("postmark.json", "MIME-Version", "Auto-Submitted")),
    "a deleted record": ("salesforce", outbound_message({})),
}


@pytest.mark.parametrize(("source", "body"), NO_LEADS.values(), ids=NO_LEADS)
def test_what_is_no_lead_is_shown_and_not_routed(leadgate, source, body):
    assert post(leadgate, source, body).status_code == 200
    [event] = events(leadgate, source=source)
    assert (event.state, bool(event.reason), leads(leadgate)) == ("ignored", True, [])
    assert leadgate.get(f"/v1/events/{event.id}")["body"] is not None


def test_a_partial_response_does_not_use_up_the_key_of_the_finished_one(leadgate):
    post(leadgate, "typeform", changed("typeform.json", '"form_response",', '"form_response_partial",'))
    post(leadgate, "typeform", sample("typeform.json"))
    assert [event.state for event in events(leadgate)] == ["ignored", "decided"]


def test_typeform_questions_that_were_never_named_are_known_by_their_titles_and_types(leadgate):
    body = sample("typeform.json")
    for ref in (b"email", b"phone", b"message", b"company"):
        body = body.replace(b'"ref": "%s"' % ref, b'"ref": "01HX%d%c"' % (len(ref), ref[0]))
    post(leadgate, "typeform", body.replace(b"Work email", b"Where do we write?"))
    assert leads(leadgate)[0].keys() >= {"email", "phone", "message", "company"}


def test_a_mail_with_only_html_is_read_and_its_attachments_are_not_kept(leadgate):
    mail = json.loads(sample("postmark.json")) | {
        "TextBody": "",
        "Attachments": [{"Name": "a.pdf", "Content": "A" * 2**21}],
    }
    mail["HtmlBody"] = "<style>p {}</style><p>Seats &amp; prices?</p>R&D"
    assert post(leadgate, "postmark", mail).status_code == 200
    [lead] = leads(leadgate)
    assert (lead["message"], lead["extra"]["attachment_names"]) == (
        "Pricing for 80 users\n\nSeats & prices? R&D",
        ["a.pdf"],
    )


def test_the_raw_copy_of_a_mail_is_not_kept(leadgate):
    post(leadgate, "postmark", {"From": "support@postmarkapp.com", "RawEmail": "the attachments again"})
    assert leadgate.get(f"/v1/events/{events(leadgate)[0].id}")["body"] == {"From": "support@postmarkapp.com"}


def test_a_mail_from_an_unsubscribe_button_is_an_opt_out_though_it_is_automatic(leadgate):
    automatic = [{"Name": "Auto-Submitted", "Value": "auto-replied"}]
    post(leadgate, "postmark", {"From": REN["email"], "Subject": "Unsubscribe", "Headers": automatic})
    assert [lead["consent"] for lead in leads(leadgate)] == ["withdrawn"]


def test_one_bad_item_does_not_sink_its_batch(leadgate):
    deep = json.loads('{"a":' * 30 + "1" + "}" * 30)
    batch = [
        REN,
        "words",
        {"email": {"a": 1}},
        deep,
        {"x": "\x00\ud83d"},
        {"lead": {"Phone": 4670174060, "Company": 3}},
    ]
    assert post(leadgate, "form", batch).status_code == 200
    logged = events(leadgate)
    assert [event.state for event in logged] == ["decided", *["unreadable"] * 4, "decided"]
    assert ('"email" must be text' in logged[2].reason, "nested more than 20" in logged[3].reason) == (True, True)


@pytest.mark.parametrize("source", [name for name in (*SOURCES, "meta") if name not in ("salesforce", "google-ads")])
def test_signed_json_of_any_shape_is_kept_as_unreadable(leadgate, source):
    keys = ("data", "payload", "form_response", "entry", "Headers", "Attachments", "properties", "FromFull", "objectId")
    for body in (7, [None], *(dict.fromkeys(keys, odd) for odd in ([7], {"fields": [7], "answers": [7], "data": 7}))):
        assert post(leadgate, source, body).status_code == 200
    logged = events(leadgate)
    assert [(event.state, "Leadgate failed" in event.reason) for event in logged] == [("unreadable", False)] * 4


def test_of_two_people_in_a_body_the_lead_is_never_guessed(leadgate):
    seller = {"email": "ada@seller.example"}
    post(leadgate, "form", [{"by": seller, "contact": REN}, {"by": seller, "visitor": REN}, {"owner": seller}])
    assert [event.state for event in events(leadgate)] == ["decided", "unreadable", "unreadable"]
    assert leads(leadgate)[0]["email"] == REN["email"]


def test_a_blank_address_neither_hides_a_filled_one_nor_gets_the_lead_rejected(leadgate):
    answers = [{"field": {"ref": "team_size"}, "type": "number", "number": size} for size in (None, 40)]
    post(leadgate, "typeform", {"form_response": {"answers": answers, "hidden": REN}})
    post(leadgate, "form", {"email": "", "Where do we write?": REN["email"]})
    assert ([event.state for event in events(leadgate)], leads(leadgate)[0]["employees"]) == (
        ["decided", "unreadable"],
        40,
    )


def test_a_mapping_reaches_into_the_body_and_a_senders_id_tells_a_retry(leadgate):
    for sent_at in (1, 2):
        post(leadgate, "zap", {"meta": {"id": 7, "at": sent_at}, "name": "Solace", "people": [{"at": REN["email"]}]})
    [lead] = leads(leadgate)
    assert (lead["email"], lead["company"], lead.get("name")) == (REN["email"], "Solace", None)


def test_the_same_words_are_a_new_lead_once_no_sender_would_still_be_retrying(leadgate):
    post(leadgate, "form", REN)
    leadgate.finish_jobs()
    with patch("app.sources.inbox.datetime") as clock:
        for days in (2.9, 3.1):
            clock.now.return_value = datetime.now(UTC) + timedelta(days=days)
            post(leadgate, "form", REN)
            assert len(events(leadgate)) == (1 if days < 3 else 2)


def test_simultaneous_batches_that_overlap_are_each_decided_once(leadgate):
    people = [{"phone": f"+4670174{number:04}"} for number in range(30)]
    batches = [(people + people)[start : start + 20][:: (-1) ** start] for start in range(0, 30, 3)]
    assert {answer.status_code for answer in at_once(lambda batch: post(leadgate, "form", batch), batches)} == {200}
    assert sorted(lead["phone"] for lead in leads(leadgate)) == [person["phone"] for person in people]


def test_a_fetch_that_fails_is_tried_again(leadgate, graph):
    graph.fails(400, code=190, times=1)
    post(leadgate, "meta", sample("meta-lead-ads.json"))
    leadgate.skip_waits()
    assert len(leads(leadgate)) == 1


REFUSED = {
    "a DTD": ("salesforce", b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', 400, "DTD"),
    "a bare DTD in UTF-16": ("salesforce", "<!DOCTYPE a><a/>".encode("utf-16"), 400, "DTD"),
    "broken XML": ("salesforce", b"<a>", 400, "well-formed"),
    "broken JSON": ("tally", b'{"a": ', 400, "not valid JSON"),
    "bottomless JSON": ("tally", b"[" * 400_000, 422, "nested"),
    "too many bytes": ("form", b" " * 2**20 + b"{}", 413, "max_bytes"),
    "too many events": ("form", [{}] * 1001, 413, "1,000 events"),
}


@pytest.mark.parametrize(("source", "body", "status", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_body_that_cannot_be_taken_is_refused_with_its_cause(service, source, body, status, cause):
    answer = post(service, source, body)
    assert (answer.status_code, cause in answer.json()["detail"], service.count("events")) == (status, True, 0)


def test_no_address_in_a_body_is_ever_called(leadgate):
    with Automation() as bait:
        here = bait.url.encode()
        message = sample("salesforce-outbound-message.xml").replace(b"https://acme.my.salesforce.example", here)
        post(leadgate, "salesforce", message)
        post(leadgate, "salesforce", message.replace(b"?>", b'?><!DOCTYPE a SYSTEM "%s">' % here, 1))
        post(leadgate, "form", REN | {"website": bait.url, "attachments": [bait.url]})
        post(leadgate, "meta", changed("meta-lead-ads.json", "1290457783162094", bait.url))
        post(leadgate, "hubspot", [hubspot_event({"hs_object_id": 1}, objectId=bait.url)])
        assert (len(events(leadgate)), bait.requests) == (5, [])


def test_secrets_reach_neither_the_log_nor_the_database(leadgate, logged):
    leaky = {"hook": f"/v1/hooks/form?token={TOKEN}", "user": {"password": "hunter2"}}
    leaky["page"] = "https://a.example/?b=1&accessToken=hunter2"
    post(leadgate, "form", [leaky, leaky | REN])
    post(leadgate, "google-ads", changed("google-ads.json", '"is_test": false', '"is_test": true'))
    post(leadgate, "google-ads", sample("google-ads.json"))
    post(leadgate, "postmark", sample("postmark.json"))
    post(
        leadgate,
        "salesforce",
        changed("salesforce-outbound-message.xml", 'Id xsi:nil="true"/>', "Id>hunter2</SessionId>"),
    )
    assert len(events(leadgate)) == 7
    seen = str(logged) + leadgate.dump() + leadgate.http.get("/metrics").text
    assert [secret for secret in (TOKEN, "example-google-key", "hunter2") if secret in seen] == []
    assert ("hook.stored" in str(logged), ".example" in str(logged) + leadgate.dump("pgqueuer%", "events")) == (
        True,
        False,
    )
