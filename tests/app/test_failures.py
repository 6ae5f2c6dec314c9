"""What holds when the model or the database fails."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from app.model import live
from app.store.embedded import embedded_postgres
from models.local.cache import ModelUnavailableError
from tests.processes import started
from tests.running import Leadgate, eventually, migrate
from tests.scraping import metric

BUYER = {"email": "mira@alder.example", "message": "We need 400 seats"}


@contextmanager
def failing(model):
    with patch.object(model, "read", side_effect=MemoryError("We need 400 seats")):
        yield


def jobs_done(leadgate):
    return eventually(lambda: leadgate.count("pgqueuer") == 0)


def test_without_the_model_blocks_hold_and_no_unread_message_goes_ahead(leadgate, starter):
    def outcome(**lead):
        decision = leadgate.send(**lead)
        return decision.action, decision.rule, decision.owner

    leadgate.send(email="eva@home.example", consent="withdrawn")
    with failing(starter):
        assert outcome(email="rex@rival.example", message="Hello") == ("block", "blocked-domain", None)
        assert outcome(email="eva@home.example", message="Hello") == ("block", "opted-out", None)
        assert outcome(**BUYER) == ("review", "model-unavailable", None)
        assert outcome(email="liv@nordby.example", country="NO", message="Hello")[:2] == ("review", "model-unavailable")
        assert outcome(email="sven@fjellby.example", country="NO") == ("assign", "nordics", "ivar@seller.example")


def test_a_held_lead_is_decided_once_the_model_is_back_and_the_queue_never_quotes_it(leadgate, starter):
    with failing(starter):
        held = leadgate.send(**BUYER)
        eventually(lambda: leadgate.sql("SELECT 1 FROM pgqueuer WHERE attempts > 0"))
    jobs_done(leadgate)

    decided, first = leadgate.decisions()
    assert (first, decided.supersedes, decided.action, decided.team) == (held, held.id, "assign", "strategic")
    assert leadgate.decisions(held=True) == []
    assert "400 seats" not in str(leadgate.sql("SELECT * FROM pgqueuer_log"))


def test_reading_again_never_overrides_a_person(leadgate, starter):
    with failing(starter):
        held = leadgate.send(**BUYER)
        settled = leadgate.review(held, "assign", owner="bo@seller.example")
    jobs_done(leadgate)
    assert leadgate.decisions() == [settled, held]


def test_a_model_that_will_not_load_makes_the_service_unready_until_it_does(
    database_url, tmp_path, preloaded, monkeypatch
):
    monkeypatch.setattr(live, "RETRY_AFTER", 0)
    broken = patch.object(live.LiveModel, "_load", side_effect=ModelUnavailableError("No base encoder."))
    with ExitStack() as while_broken:
        while_broken.enter_context(broken)
        with Leadgate(database_url, tmp_path) as leadgate:
            assert [leadgate.http.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
            assert leadgate.send(**BUYER).rule == "model-unavailable"
            while_broken.close()
            assert eventually(lambda: leadgate.http.get("/readyz").status_code == 200)


def test_a_worker_runs_the_jobs_that_a_service_leaves_to_it(database_url, tmp_path, starter, preloaded):
    with Leadgate(database_url, tmp_path, jobs=False) as leadgate:
        with failing(starter):
            leadgate.send(email="eva@home.example", message="Please stop emailing me.")
        with started(tmp_path, "worker", "--metrics-port", 0, LEADGATE_DATABASE_URL=database_url) as worker:
            worker.says("worker.started")
            jobs_done(leadgate)
            with worker.client("none") as http:
                assert metric(http, "stage_duration_seconds_count", stage="model") == 1
                assert [http.get(path).status_code for path in ("/healthz", "/v1/decisions")] == [200, 404]
        assert [decision.rule for decision in leadgate.decisions()] == ["asks-no-contact", "model-unavailable"]
    assert worker.popen.returncode == 0


def test_when_the_database_stops_midway_senders_retry_and_every_lead_has_one_decision(tmp_path, starter, preloaded):
    acknowledged, refusals, enough = {}, [], threading.Event()
    numbers = itertools.count()

    def keep_sending(leadgate):
        while not enough.is_set():
            key = str(next(numbers))
            acknowledged[key] = eventually(lambda key=key: try_once(leadgate, key))

    def try_once(leadgate, key):
        lead = {"email": f"lead@firm{key}.example", "country": "SE"}
        answer = leadgate.http.post("/v1/leads", json=lead, headers={"Idempotency-Key": key})
        if answer.status_code == 200:
            return answer.json()["id"]
        refusals.append((answer.status_code, "retry-after" in answer.headers))
        return None

    with ExitStack() as database:
        url = database.enter_context(embedded_postgres(tmp_path, print))
        migrate(url)
        with Leadgate(url, tmp_path) as leadgate, ThreadPoolExecutor() as threads:
            senders = [threads.submit(keep_sending, leadgate) for _ in range(4)]
            try:
                eventually(lambda: len(acknowledged) >= 20)
                database.close()
                eventually(lambda: len(refusals) >= 8)
                probes = [leadgate.http.get(probe).status_code for probe in ("/healthz", "/readyz")]
                database.enter_context(embedded_postgres(tmp_path, print))
                so_far = len(acknowledged)
                eventually(lambda: len(acknowledged) >= so_far + 20)
            finally:
                enough.set()
            for sender in senders:
                sender.result()

            assert (set(refusals), probes) == ({(503, True)}, [200, 503])
            logged = leadgate.sql("""
                SELECT idempotency_key, decisions.id::text
                FROM decisions JOIN records ON records.id = lead_id JOIN events ON events.id = event_id
            """)
            assert sorted(logged) == sorted(acknowledged.items())

            with failing(starter):
                leadgate.send(**BUYER)
            assert jobs_done(leadgate), "the jobs run again too"
