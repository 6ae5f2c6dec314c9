"""Decisions on their way to a webhook and to Slack."""

import asyncio
import json
import threading
from contextlib import ExitStack

import httpx
import pytest

from app.connections.line import Line
from app.model.live import LiveModel
from app.store.embedded import embedded_postgres
from models.remote.shared import InProcess
from tests.app.cast import BO, IVAR, swede
from tests.receivers import Automation, Slack
from tests.running import Leadgate, eventually, give_up_on_workers, migrate
from tests.senders import SOURCES, deliveries, events, post
from tests.vendors import OpenAIChat, Strands


@pytest.fixture(scope="module")
def connected(shared_configured):
    with Automation() as automation, Slack() as slack:
        sinks = {"automation": automation.entry(), "chat": slack.entry(actions=["assign", "merge", "review", "reject"])}
        with shared_configured(sources={"site": SOURCES["form"]}, sinks=sinks) as leadgate:
            yield leadgate, automation, slack


@pytest.fixture
def leadgate(connected):
    leadgate, *receivers = connected
    yield leadgate
    for receiver in receivers:
        receiver.recovers()
    leadgate.forget_leads()
    for receiver in receivers:
        receiver.reset()


@pytest.fixture
def automation(connected):
    return connected[1]


@pytest.fixture
def slack(connected):
    return connected[2]


def attempts(leadgate, delivery):
    return [(one["outcome"], one["status"]) for one in leadgate.get(f"/v1/deliveries/{delivery.id}/attempts")["items"]]


def test_a_webhook_gets_every_decision_signed_and_slack_those_that_it_asked_for(leadgate, automation, slack):
    assigned, blocked = swede(leadgate, "Mira Holt", "Mira@Alder.example"), leadgate.send(email="pest@mail.example")
    leadgate.post("/v1/leads?dry_run=true", email="gil@oakum.example", country="SE")
    leadgate.finish_jobs()

    got = {decision["id"]: decision for decision in automation.decisions}
    assert (got.keys(), got[assigned.id].pop("lead")["email"]) == ({assigned.id, blocked.id}, "mira@alder.example")
    assert got[assigned.id] == vars(assigned)
    assert [IVAR in message["text"] for message in slack.messages] == [True]
    assert [(one.state, one.attempts) for one in deliveries(leadgate)] == [("delivered", 1)] * 3


def test_a_leads_words_stay_text_in_slack(leadgate, slack):
    swede(leadgate, "<!channel> *Mira*", "mira@alder.example", message="<https://a.example|our site> " + "&" * 900)
    leadgate.finish_jobs()
    [message] = slack.messages
    assert ("<" in json.dumps(message), '"type": "mrkdwn"' in json.dumps(message), message["mrkdwn"]) == (False,) * 3
    assert message["text"].startswith("&lt;!channel&gt; *Mira*")
    assert message["blocks"][1]["text"]["text"].endswith("&amp;…")


def test_a_receiver_that_was_down_gets_a_persons_decisions_in_their_order(leadgate, automation, slack):
    automation.fails(503), slack.fails(500)
    first = swede(leadgate, "Kai Dune", "kai@dune.example")
    automation.wait_for(), slack.wait_for()
    second = leadgate.review(first, "assign", owner=BO)
    automation.recovers(), slack.recovers()
    leadgate.skip_waits()

    assert [decision["id"] for decision in automation.decisions] == [first.id, second.id]
    assert [BO in message["text"] for message in slack.messages] == [True]
    assert [one.state for one in deliveries(leadgate, sink="chat")] == ["superseded", "delivered"]
    [delivery] = deliveries(leadgate, sink="automation", decision_id=first.id)
    assert attempts(leadgate, delivery)[0] == ("failed", 503)
    assert {request.headers["webhook-id"] for request in automation.requests[:-1]} == {delivery.id}


def test_a_delivery_is_tried_for_three_days_then_listed_as_dead_and_can_be_sent_again(leadgate, automation, logged):
    automation.responds(b"", status=302, headers={"location": f"{automation.url}&moved"})
    swede(leadgate, "Mira Holt", "mira@alder.example")
    for hours, state in ((0, "pending"), (71, "pending"), (2, "dead")):
        made = deliveries(leadgate, sink="automation")[0].attempts if hours else 0
        leadgate.let_pass(hours=hours)
        eventually(
            lambda made=made, state=state: (
                (one := deliveries(leadgate, sink="automation")[0]).attempts > made and one.state == state
            )
        )
    listed = leadgate.run("deliveries", "list", "--state", "dead").out
    assert ("never followed" in listed, "in-the-address" in leadgate.dump() + str(logged)) == (True, False)
    assert not any("moved" in request.path for request in automation.requests)

    automation.recovers()
    assert "Queued again: 1" in leadgate.run("deliveries", "retry", "--sink", "automation").err
    leadgate.finish_jobs()
    [delivery] = deliveries(leadgate, sink="automation", state="delivered")
    assert attempts(leadgate, delivery)[-2:] == [("dead", 302), ("delivered", None)]
    assert "delivered" in leadgate.run("deliveries", "show", delivery.id).out
    assert leadgate.http.post(f"/v1/deliveries/{delivery.id}/retry").status_code == 409


def test_a_dead_delivery_that_is_sent_again_does_not_overwrite_a_newer_one(leadgate, automation):
    automation.fails(410, times=1)
    second = leadgate.review(swede(leadgate, "Kai Dune", "kai@dune.example"), "assign", owner=BO)
    leadgate.finish_jobs()
    [dead] = deliveries(leadgate, state="dead")
    leadgate.post(f"/v1/deliveries/{dead.id}/retry")
    leadgate.finish_jobs()
    assert [one.state for one in deliveries(leadgate, sink="automation")] == ["superseded", "delivered"]
    assert [decision["id"] for decision in automation.decisions] == [second.id]


def test_a_sink_that_asks_for_a_pause_gets_it_and_holds_up_no_other(configured):
    with (
        Automation() as automation,
        Slack() as slack,
        configured(sinks={"automation": automation.entry(), "chat": slack.entry()}) as leadgate,
    ):
        slack.fails(429, times=1, headers={"Retry-After": 3000})
        swede(leadgate, "Mira Holt", "mira@alder.example")
        eventually(lambda: deliveries(leadgate, sink="chat")[0].attempts)
        swede(leadgate, "Gil Oakes", "gil@oakum.example")
        automation.wait_for(2)
        eventually(lambda: leadgate.count("pgqueuer WHERE execute_after > now() + interval '40 minutes'") == 2)
        assert len(slack.requests) == 1


def test_calls_that_wait_for_the_rate_limit_keep_their_order_and_none_is_sent_away(monkeypatch):
    monkeypatch.setattr("app.connections.line.PATIENCE", 1.1)

    left = []

    async def note(request):  # Calls that leave in one window may arrive in any order.
        left.append(json.loads(request.content)["text"])

    async def call_together(url):
        async with httpx.AsyncClient(event_hooks={"request": [note]}) as client:
            line = Line("crm", 2, client, InProcess())
            await asyncio.gather(*(line.call("POST", url, json={"text": n, "blocks": []}) for n in range(1, 6)))

    with Slack() as slack:
        asyncio.run(call_together(slack.url))
        assert (left, len(slack.messages)) == ([1, 2, 3, 4, 5], 5)


def test_a_slow_answer_makes_no_duplicates(leadgate, slack, monkeypatch):
    answer, is_back = LiveModel.answer, threading.Event()

    async def slowly(*arguments):
        await asyncio.to_thread(is_back.wait, 60)
        return await answer(*arguments)

    monkeypatch.setattr(LiveModel, "answer", slowly)
    ren = {"name": "Ren Okada", "email": "ren@solace.example", "country": "SE", "message": "We need 20 seats."}
    assert [post(leadgate, "site", ren | {"attempt": 1}).status_code for _ in range(2)] == [200, 200]
    assert [event["state"] for event in leadgate.get("/v1/events")["items"]] == ["pending"]
    is_back.set()
    leadgate.finish_jobs()
    leadgate.let_pass(hours=27)
    post(leadgate, "site", ren | {"attempt": 2})
    assert (len(events(leadgate)), len(slack.messages)) == (1, 1)
    assert [decision.owner for decision in leadgate.decisions()] == [IVAR]

    post(leadgate, "site", ren | {"message": "Make that 25 seats."})
    assert [event.state for event in events(leadgate)] == ["decided", "decided"]


def test_a_manager_who_acts_before_the_llm_keeps_the_lead_and_one_notice_goes_out(configured):
    with Strands() as decider, OpenAIChat() as llm, Slack() as slack:
        decider.answers(owner={"smb": 0.5, "partner": 0.5}), llm.hangs()
        models = {"deciders": {"unsure": decider.entry(timeout=30)}, "llm": llm.entry()}
        with configured("decider: unsure", sinks={"chat": slack.entry()}, **models) as leadgate:
            first = leadgate.send(email="kai@dune.example", message="Might resell, might just need some seats.")
            llm.wait_for()
            leadgate.review(first, "assign", owner=BO)
            llm.recovers()
            leadgate.finish_jobs()
            assert leadgate.calls(first)[-1].outcome == "superseded"
    assert [BO in message["text"] for message in slack.messages] == [True]


def test_when_service_and_database_stop_midway_no_acknowledged_event_is_lost(tmp_path, preloaded, hurried):
    batches = [[{"email": f"lead@firm{batch}-{n}.example", "country": "SE"} for n in range(10)] for batch in range(3)]
    with Automation() as automation, ExitStack() as database:
        connections = {"sources": {"site": SOURCES["form"]}, "sinks": {"automation": automation.entry()}}
        (tmp_path / "config.yaml").write_text(json.dumps({"version": 1} | connections))
        migrate(url := database.enter_context(embedded_postgres(tmp_path, print)))
        with Leadgate(url, tmp_path, config=tmp_path / "config.yaml") as leadgate:
            assert [post(leadgate, "site", batch).status_code for batch in batches[:2]] == [200, 200]
            automation.wait_for()
            database.close()
            refusal = post(leadgate, "site", batches[2])
            assert (refusal.status_code, "retry-after" in refusal.headers) == (503, True)

            database.enter_context(embedded_postgres(tmp_path, print))
            leadgate.__exit__()
            give_up_on_workers(url)
            leadgate.__enter__()
            assert [post(leadgate, "site", batch).status_code for batch in batches[1:]] == [200, 200]
            leadgate.skip_waits()
            assert [event.state for event in events(leadgate)] == ["decided"] * 30
            logged = [decision.id for decision in leadgate.decisions()]
    assert (len(logged), {decision["id"] for decision in automation.decisions}) == (30, set(logged))
