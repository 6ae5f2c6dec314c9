"""The metrics, and the alert rules on them."""

import re
import shutil
import subprocess
import time
from unittest.mock import patch

import pytest

from tests.receivers import Automation
from tests.running import ROOT, eventually, until_no_rows
from tests.scraping import metric, samples
from tests.senders import SOURCES, post
from tests.vendors import OpenAIChat, Strands

ALERTS = ROOT / "app" / "monitoring" / "alerts.yaml"
BUYER = {"email": "mira@alder.example", "message": "Might resell, might just need some seats."}
DAY = 24 * 3600


@pytest.fixture(scope="module")
def connected(shared_configured):
    """Its decider is unsure of every lead, so each goes to the LLM."""
    with Strands() as decider, OpenAIChat() as llm, Automation() as automation:
        decider.answers(owner={"smb": 0.5, "partner": 0.5})
        with (
            patch("app.monitoring.service.FRESH_FOR", 0),
            patch("app.monitoring.service.PATIENCE", 120),
            patch("app.wiring.SEAL", 0.05),
            shared_configured(
                policy="decider: unsure",
                deciders={"unsure": decider.entry(cache_seconds=0, timeout=25)},
                llm=llm.entry(daily_calls=50, input_price=10, output_price=20),
                sources={"site": SOURCES["form"], "fair": SOURCES["form"]},
                sinks={"automation": automation.entry(actions=["assign"])},
            ) as leadgate,
        ):
            yield leadgate, decider, automation


@pytest.fixture
def leadgate(connected):
    leadgate, *vendors = connected
    yield leadgate
    for vendor in vendors:
        vendor.recovers()
    leadgate.forget_leads()


def test_each_stage_is_timed_and_the_llm_is_held_against_its_budget(leadgate, connected):
    def timed():
        stages = ("rules", "decider", "model", "store", "llm", "delivery")
        return {stage: metric(leadgate.http, "stage_duration_seconds_count", stage=stage) for stage in stages}

    before, today = timed(), time.time() // DAY
    leadgate.send(**BUYER)
    leadgate.finish_jobs()
    connected[1].fails(400)
    leadgate.send(email="eva@home.example", message="Please stop emailing me.")
    grown = {stage: count - before[stage] for stage, count in timed().items()}
    assert grown == {"rules": 2, "decider": 2, "model": 1, "store": 2, "llm": 1, "delivery": 1}
    spent = [metric(leadgate.http, name) for name in ("llm_calls_today", "llm_calls_budget")]
    spent.append(metric(leadgate.http, "spend_today_dollars", purpose="escalation"))
    assert spent == [1, 50, pytest.approx(0.005)] or time.time() // DAY > today


def test_every_committed_decision_is_counted_once_be_it_made_by_a_command(leadgate, tmp_path):
    def blocked():
        return metric(leadgate.http, "decisions_total", action="block", stage="rules")

    before = blocked()
    (tmp_path / "leads.csv").write_text("email\nrita@rival.example\n")
    leadgate.http.post("/v1/leads?dry_run=true", json={"email": "rex@rival.example"})
    leadgate.send(email="rex@rival.example")
    assert leadgate.run("route", tmp_path / "leads.csv").status == 0
    eventually(lambda: blocked() >= before + 2)
    until_no_rows(leadgate.settings.database_url, "TABLE unsealed")
    assert (blocked() - before, metric(leadgate.http, "unsealed_rows")) == (2, 0)


def test_what_waits_shows_with_its_age(leadgate):
    assert [metric(leadgate.http, name) for name in ("review_queue", "review_age_seconds", "jobs")] == [0, 0, 0]
    leadgate.sql("""
        INSERT INTO pgqueuer (priority, status, entrypoint, execute_after) VALUES
            (0, 'queued', 'deliver:elsewhere', now() - interval '1 day'),
            (0, 'queued', 'deliver:elsewhere', now() + interval '1 day'),
            (0, 'failed', 'brief', now() - interval '9 days')
    """)
    jobs = {(s.labels["kind"], s.labels["state"]): s.value for s in samples(leadgate.http) if s.name == "leadgate_jobs"}
    ages = [metric(leadgate.http, "job_age_seconds", kind=kind) // DAY for kind in ("deliver:elsewhere", "brief")]
    leadgate.sql("DELETE FROM pgqueuer")
    waiting = {("deliver:elsewhere", "due"): 1, ("deliver:elsewhere", "later"): 1, ("brief", "failed"): 1}
    assert ({kind: count for kind, count in jobs.items() if count}, ages) == (waiting, [1, 0])

    leadgate.send(email="eva@home.example", consent="withdrawn")
    assert leadgate.send(email="eva@home.example", consent=True).action == "review"
    assert (metric(leadgate.http, "review_queue"), metric(leadgate.http, "review_age_seconds") > 0) == (1, True)


def test_a_silent_source_and_a_dead_delivery_show(leadgate, connected):
    def heard(source):
        return metric(leadgate.http, "source_last_event_timestamp_seconds", source=source)

    connected[2].fails(410)
    before = time.time()
    post(leadgate, "site", BUYER)
    leadgate.finish_jobs()
    assert (heard("fair"), before <= heard("site") <= time.time()) == (0, True)
    assert metric(leadgate.http, "deliveries", sink="automation", state="dead") == 1


def test_a_refused_policy_shows_until_it_is_mended(leadgate):
    good = leadgate.policy_file.read_text()
    leadgate.save_policy(f"{good}\nnonsense: 1")
    eventually(lambda: metric(leadgate.http, "policy_refused") == 1)
    leadgate.save_policy(good)
    eventually(lambda: metric(leadgate.http, "policy_refused") == 0)


def test_every_metric_that_an_alert_names_is_exported_and_the_manual_names_those_that_are(leadgate):
    def named_in(text):
        return set(re.findall(r"\bleadgate_[a-z_]+", text))

    leadgate.send(email="rex@rival.example")
    exported = {sample.name for sample in samples(leadgate.http) if sample.name.startswith("leadgate_")}
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    assert named_in(ALERTS.read_text()) <= exported
    families = {re.sub("_(bucket|sum|count)$", "", name) for name in exported if not name.endswith("_created")}
    assert named_in(manual) == families | {"leadgate_requests_error_total"}
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(re.findall(r"`(Leadgate\w+)`", manual))


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_prometheus_takes_the_rules_and_each_alert_fires_when_it_should():
    for arguments in (("check", "rules", ALERTS), ("test", "rules", ROOT / "tests" / "alert-cases.yaml")):
        checked = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
        assert checked.returncode == 0, checked.stdout + checked.stderr
