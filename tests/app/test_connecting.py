"""Setting connections up: the config file, trying a mapping, mending one, and checking credentials."""

import json
import re

import pytest

from app.config import read_config
from pipeline.policy import PolicyError
from tests.receivers import Automation, Graph, HubSpot, Salesforce, Slack
from tests.running import eventually
from tests.senders import SOURCES, deliveries, events, post, sample

UNUSUAL = {"q1": "Mira Holt", "q2": "mira@alder.example", "land": "SE"}
MENDED = SOURCES["form"] | {"fields": {"name": "q1", "email": "q2"}}


def test_an_event_that_could_not_be_read_is_kept_and_decided_once_the_mapping_is_mended(configured):
    with configured(sources={"site": SOURCES["form"]}) as leadgate:
        assert post(leadgate, "site", UNUSUAL).status_code == 200
        [event] = events(leadgate, state="unreadable")
        assert "Its fields: q1, q2, land" in leadgate.run("events", "list", "--state", "unreadable").out
        assert json.loads(leadgate.run("events", "show", event.id, "--body").out) == UNUSUAL
        leadgate.post(f"/v1/events/{event.id}/retry")
        assert [event.state for event in events(leadgate)] == ["unreadable"]

    with configured(sources={"site": MENDED}) as leadgate:
        assert "Queued again: 1" in leadgate.run("events", "retry", "--source", "site").err
        [event], [decision] = events(leadgate), leadgate.decisions(email="mira@alder.example")
        assert (event.state, event.reason, event.lead_id) == ("decided", None, decision.lead_id)
        assert leadgate.count("event_bodies") == 0
        assert leadgate.http.post(f"/v1/events/{event.id}/retry").status_code == 409


def test_a_mapping_is_tried_on_a_sample_and_nothing_is_stored(configured, tmp_path):
    (tmp_path / "sample").write_text("q1=Mira+Holt&q2=mira%40alder.example\n")
    with configured(sources={"site": MENDED, "bare": SOURCES["form"], "sf": SOURCES["salesforce"]}) as leadgate:
        assert re.search(
            r"email\s+mira@alder.example", leadgate.run("connections", "try", "site", tmp_path / "sample").out
        )
        failed = leadgate.run("connections", "try", "bare", tmp_path / "sample")
        assert (failed.status, "Name one under fields:" in failed.out) == (1, True)
        assert 'Did you mean "site"' in leadgate.run("connections", "try", "sight", tmp_path / "sample").err

        tried = leadgate.http.post("/v1/connections/sf/try", content=sample("salesforce-outbound-message.xml")).json()
        assert [item["lead"]["name"] for item in tried["items"]] == ["Inès Calloway", "Dray"]
        assert leadgate.count("events") == 0


def test_a_check_names_bad_credentials_missing_fields_and_owners_whom_the_crm_does_not_know(configured):
    with HubSpot() as hubspot, Salesforce() as salesforce, Slack() as slack, Graph() as graph:
        sinks = {
            "hubspot": hubspot.entry(),
            "salesforce": salesforce.entry(owners={"bo@seller.example": salesforce.QUEUE}),
            "locked": salesforce.entry(client_secret="wrong"),
            "chat": slack.entry(),
            "archived": slack.entry(url=f"{slack.url}-gone"),
        }
        del hubspot.users["lee@seller.example"], salesforce.users["bo@seller.example"]
        hubspot.fields.remove("leadgate_reason")
        with configured(sources={"site": SOURCES["form"], "meta": graph.entry()}, sinks=sinks) as leadgate:
            found = {one["name"]: one for one in leadgate.post("/v1/connections/check")["items"]}
            printed = leadgate.run("connections", "check")

    states = {
        "site": "untried",
        "meta": "ok",
        "hubspot": "failed",
        "salesforce": "ok",
        "locked": "failed",
        "chat": "ok",
        "archived": "failed",
    }
    assert {name: one["state"] for name, one in found.items()} == states
    assert [problem.split(" is ")[0] for problem in found["hubspot"]["problems"]] == [
        "The field leadgate_reason",
        "lee@seller.example",
    ]
    assert (printed.status, "gives no token" in printed.out, "no_service" in printed.out) == (1, True, True)
    assert (hubspot.writes, salesforce.writes, slack.messages, "slack-secret" in printed.out) == ([], [], [], False)


def test_while_it_only_listens_it_decides_and_logs_and_sends_nothing_then_or_later(configured):
    with Automation() as automation:
        connections = {"sources": {"site": MENDED}, "sinks": {"automation": automation.entry()}}
        with configured(listen_only=True, **connections) as leadgate:
            post(leadgate, "site", UNUSUAL)
            assert ([event.state for event in events(leadgate)], deliveries(leadgate)) == (["decided"], [])
        with configured(listen_only=False, **connections) as leadgate:
            live = leadgate.send(email="gil@oakum.example", country="SE")
            assert [decision["id"] for decision in eventually(lambda: automation.decisions)] == [live.id]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("sources: {a: {type: form}}", '2: source "a": Object missing required field `token`'),
        ("sources: {a: {type: form, token: hush}}", "length >= 16"),
        ("sources: {a: {type: tipeform, secret: hush}}", 'Did you mean "typeform"'),
        ("sources: {a: {type: standard, secret: hushh}}", "whsec_"),
        ("sources: {a: {type: webflow}}", "give secret or"),
        ("sources: {api: {type: tally, secret: hush}}", '"api" is taken'),
        ("sources: {a/b: {type: tally, secret: hush}}", "letters, digits"),
        ("sources: {a: {type: hubspot, secret: hush}}\nsinks: {b: {type: hubspot, token: hush}}", 'also named "a"'),
        ("sources: {a: {type: tally, secret: hush}}\nsinks: {a: {type: hubspot, token: hush}}", "not that CRM"),
        ("sources: {a: {type: webflow, token: hush-hush-hush-hush, secret:hush}}", "space after the colon"),
        ('sources: {a: {type: tally, secret: "${SECRET:-hush}"}}', "takes no default"),
        ("sinks: {a: {type: slack, url: hush}}", "http or https"),
        ('sinks: {a: {type: slack, url: "https://a.example/hush", actions: [asign]}}', "'asign'"),
        ("sinks: {a: {type: hubspot, token: hush, requests_per_second: 0.2}}", "at least 1"),
        ("sinks: {a: {type: hubspot, client_secret: hush}}", "either token"),
    ],
)
def test_a_fault_in_a_connection_is_named_and_no_secret_with_it(tmp_path, text, error):
    (tmp_path / "config.yaml").write_text(f"version: 1\n{text}")
    with pytest.raises(PolicyError) as refusal:
        read_config(tmp_path / "config.yaml")
    assert (error in str(refusal.value), "hush" in str(refusal.value)) == (True, False), refusal.value


def test_a_variable_may_end_in_a_line_break_and_may_turn_on_listening(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "hush\n"), monkeypatch.setenv("LISTEN", "true")
    sources = 'sources: {a: {type: tally, secret: "${SECRET}"}}'
    (tmp_path / "config.yaml").write_text(f"version: 1\nlisten_only: ${{LISTEN}}\n{sources}")
    config = read_config(tmp_path / "config.yaml")
    assert (config.sources["a"].secret, config.listen_only) == ("hush", True)
