"""More than the service can take: too many requests, too many bytes, slow senders and a database that hangs."""

import json
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from unittest.mock import patch

import psutil
import pytest

from app.config import read_config
from app.http import admission
from app.routing import precedence
from pipeline.policy import PolicyError
from tests.processes import started
from tests.receivers import Automation
from tests.running import Leadgate, at_once, eventually, sql
from tests.scraping import metric
from tests.senders import SOURCES, post
from tests.uploading import uploading

BUYER = {"email": "mira@alder.example", "message": "We need 400 seats"}
BODY = json.dumps(BUYER).encode()
HOUR = 3600


@pytest.fixture(scope="module")
def shared(shared_configured):
    sources = {"site": SOURCES["form"], "fair": SOURCES["form"] | {"rate_limit": 2}}
    with shared_configured(sources=sources, settings={"capacity": 12, "deadline": HOUR}) as leadgate:
        yield leadgate


@pytest.fixture
def leadgate(shared, monkeypatch):
    monkeypatch.setattr(admission, "BODY_SECONDS", HOUR)
    monkeypatch.setattr("app.model.live.PATIENCE", HOUR)
    yield shared
    eventually(lambda: metric(shared.http, "requests_in_progress") == 0)
    shared.forget_leads()


@contextmanager
def stalled(model):
    """The model reads nothing until the end. Gives the list of the messages that it has been handed."""
    read, answer, goes_on, handed = model.read, model.answer, threading.Event(), []

    def hand(lead, questions):
        handed.append(lead.message)
        return answer(lead, questions)

    with (
        patch.object(model, "read", lambda *given: goes_on.wait() and read(*given)),
        patch.object(model, "answer", hand),
    ):
        try:
            yield handed
        finally:
            goes_on.set()


def in_progress(leadgate, count):
    eventually(lambda: metric(leadgate.http, "requests_in_progress", path="/v1/leads") == count)


def assert_refused(answer, status, cause):
    assert (answer.status, answer.headers["content-type"]) == (status, "application/problem+json")
    assert int(answer.headers["retry-after"]) > 0
    assert answer.headers["x-request-id"]
    assert cause in json.loads(answer.text)["detail"]


def test_past_capacity_a_lead_is_refused_unread_while_hooks_probes_and_the_console_answer(leadgate, starter):
    refused_before = metric(leadgate.http, "requests_refused_total", cause="capacity")
    with ThreadPoolExecutor(12) as senders, stalled(starter):
        waiting = [senders.submit(leadgate.send, **BUYER) for _ in range(12)]
        in_progress(leadgate, 12)
        with uploading(leadgate.http, len(BODY)) as one_more:
            assert_refused(one_more.answer(), 503, "--capacity")
        assert post(leadgate, "site", {"email": "eva@home.example"}).status_code == 200
        for path in ("/healthz", "/console/sign-in", "/v1/decisions"):
            assert leadgate.http.get(path).status_code == 200
    assert {lead.result().team for lead in waiting} == {"strategic"}
    assert leadgate.send(**BUYER).action == "merge"
    assert metric(leadgate.http, "requests_refused_total", cause="capacity") == refused_before + 1


def test_leads_that_wait_for_the_database_leave_connections_to_hooks(leadgate):
    leadgate.sql("CREATE TABLE closed AS SELECT")
    leadgate.sql("""
        CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN WHILE EXISTS (SELECT FROM closed) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NEW; END $$
    """)
    leadgate.sql("CREATE TRIGGER wait BEFORE INSERT ON decisions FOR EACH ROW EXECUTE FUNCTION wait()")
    with ThreadPoolExecutor(12) as senders:
        try:
            waiting = [senders.submit(leadgate.send, email=f"rex{number}@rival.example") for number in range(12)]
            in_progress(leadgate, 12)
            assert post(leadgate, "site", {"email": "eva@home.example"}).status_code == 200
        finally:
            leadgate.sql("DELETE FROM closed")
    assert {lead.result().action for lead in waiting} == {"block"}


def test_the_wait_for_a_busy_model_is_not_taken_for_its_failure(leadgate, starter):
    """Only the lead that the model was handed runs out of patience. Those behind it are read."""
    models = leadgate.services.models
    with (
        patch.object(models, "_short_turns", type(models._short_turns)(1)),
        ThreadPoolExecutor(3) as senders,
        stalled(starter) as handed,
    ):
        first = senders.submit(leadgate.send, **BUYER)
        eventually(lambda: handed)
        with patch("app.model.live.PATIENCE", 0):  # It would run out at once for any lead whose clock had started.
            behind = [senders.submit(leadgate.send, **BUYER) for _ in range(2)]
            eventually(lambda: len(models._short_turns._waiters or ()) == 2)
    assert {lead.result().team for lead in (first, *behind)} == {"strategic"}


def test_beside_live_leads_a_backlog_of_events_takes_turns(leadgate, starter, monkeypatch):
    monkeypatch.setattr(precedence, "LONGEST_WAIT", HOUR)
    monkeypatch.setattr(precedence, "LIVE_FOR", HOUR)
    turns = leadgate.services.router.precedence
    monkeypatch.setattr(turns, "_cores", type(turns._cores)(1))
    leadgate.send(email="rex@rival.example")
    with ThreadPoolExecutor(1) as sender, stalled(starter) as handed:
        post(leadgate, "site", [{"email": f"old@firm{number}.example", "message": "Stored"} for number in range(8)])
        eventually(lambda: len(turns._cores._waiters or ()) == 7 and handed)
        live = sender.submit(leadgate.send, **BUYER)
        eventually(lambda: BUYER["message"] in handed)
        assert handed == ["Stored", BUYER["message"]]
    leadgate.finish_jobs()
    assert (live.result().team, leadgate.count("decisions")) == ("strategic", 10)


def test_only_so_many_bytes_of_bodies_are_held(leadgate, starter, monkeypatch):
    monkeypatch.setattr(admission, "MOST_BYTES", len(BODY) + 10)
    with uploading(leadgate.http, len(BODY)) as first:
        with stalled(starter) as handed:
            first.send(BODY)
            eventually(lambda: handed)
            with uploading(leadgate.http, len(BODY)) as declared:
                assert_refused(declared.answer(), 503, "of other requests")
            with uploading(leadgate.http, None) as chunked:
                chunked.send(b"%x\r\n%b\r\n" % (len(BODY), BODY))
                assert_refused(chunked.answer(), 503, "of other requests")
            with uploading(leadgate.http, 2**40) as hopeless:
                assert hopeless.answer().status == 413
        assert first.answer().status == 200
    assert leadgate.send(**BUYER).action == "merge"


def test_senders_that_stall_lose_their_places(leadgate):
    def stall(_):
        with uploading(leadgate.http, len(BODY)) as upload:
            return upload.answer()

    with patch.object(admission, "BODY_SECONDS", 0.05):
        for answer in at_once(stall, range(12)):
            assert_refused(answer, 408, "too long to arrive")
    in_progress(leadgate, 0)
    assert (leadgate.send(**BUYER).action, leadgate.count("events")) == ("assign", 1)


def test_rerouting_has_as_long_as_a_report(leadgate):
    """Its preview starts afresh each time, so one that outlasted --deadline could never be had."""
    with uploading(leadgate.http, 9, "/v1/reroute") as reroute:
        reroute.wait_until_asked()
        assert metric(leadgate.http, "requests_in_progress", path="/v1/audit") == 1


def test_a_source_can_have_a_rate_limit_of_its_own(leadgate, monkeypatch):
    monkeypatch.setattr("app.keys.limits.WINDOW", 10**10)
    statuses = [post(leadgate, source, BUYER).status_code for source in ("fair", "fair", "fair", "site")]
    assert statuses == [200, 200, 429, 200]


def test_a_rate_limit_that_would_lose_leads_is_refused(tmp_path):
    sources = {"ads": SOURCES["google-ads"] | {"rate_limit": 2}}
    (tmp_path / "config.yaml").write_text(json.dumps({"version": 1, "sources": sources}))
    with pytest.raises(PolicyError, match="would lose leads"):
        read_config(tmp_path / "config.yaml")


def test_only_a_big_file_gives_way_to_live_leads(leadgate, tmp_path, monkeypatch):
    monkeypatch.setattr("app.routing.cli.BULK", 2)
    for rows in (1, 2):
        (tmp_path / "leads.csv").write_text("email\n" + "rex@rival.example\n" * rows)
        with patch("app.routing.cli.os") as system:
            assert leadgate.run("route", tmp_path / "leads.csv").status == 0
        assert system.nice.called == (rows == 2)


@contextmanager
def hanging(url):
    [(checkpointer,)] = sql(url, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    stopped = [psutil.Process(checkpointer).parent()]
    try:
        stopped[0].suspend()
        for child in stopped[0].children():
            with suppress(psutil.NoSuchProcess):
                child.suspend()
                stopped.append(child)
        yield
    finally:
        for process in reversed(stopped):
            process.resume()


def test_while_the_database_hangs_a_lead_gets_503_and_its_retry_one_decision(database_url, tmp_path, preloaded):
    def send():
        return leadgate.http.post("/v1/leads", json=BUYER, headers={"Idempotency-Key": "mira"})

    with Leadgate(database_url, tmp_path, deadline=1, jobs=False) as leadgate:
        with hanging(database_url), patch("app.monitoring.service.PATIENCE", 0.05):
            refused = send()
            assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
            assert "--deadline" in refused.json()["detail"]
            assert metric(leadgate.http, "database_up") == 0
        eventually(lambda: send().status_code == 200)
        assert leadgate.count("decisions") == 1


def test_a_request_that_outlasts_the_drain_is_told_to_come_again(database_url, tmp_path, preloaded, monkeypatch):
    monkeypatch.setattr(admission, "BODY_SECONDS", HOUR)
    with Leadgate(database_url, tmp_path, deadline=HOUR, jobs=False) as leadgate, uploading(leadgate.http, 9) as slow:
        slow.wait_until_asked()
        leadgate._server.config.timeout_graceful_shutdown = 0
        leadgate._server.should_exit = True
        assert_refused(slow.answer(), 503, "stopped")


def test_a_worker_that_is_told_to_stop_finishes_its_delivery(configured, tmp_path):
    unhurried = "import app.jobs.worker, app.cli.main; app.jobs.worker.GRACE = 3600; app.cli.main.main()"
    with (
        Automation() as automation,
        configured(sinks={"automation": automation.entry()}, settings={"jobs": False}) as leadgate,
    ):
        options = "--database-url", leadgate.settings.database_url, "--config", leadgate.settings.config
        goes_on, answer = threading.Event(), automation.answer
        automation.answer = lambda *request: goes_on.wait(600) and answer(*request)
        leadgate.send(email="sven@fjellby.example", country="SE")
        with started(tmp_path, "-c", unhurried, "worker", *options, program=sys.executable) as worker:
            automation.wait_for()
            worker.popen.send_signal(signal.SIGTERM)
            worker.says("worker.stopping")
            goes_on.set()
            assert worker.popen.wait(120) == 0
        assert (leadgate.sql("SELECT state FROM deliveries"), len(automation.requests)) == ([("delivered",)], 1)
