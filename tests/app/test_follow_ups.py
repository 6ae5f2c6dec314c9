"""A person's earlier leads follow a change to that person, even if the service gets no further than its commit."""

from unittest.mock import patch

import pytest

from app.people import follow_ups
from tests.app.cast import ADA, BO, EVA_AT_WORK, EVA_PERHAPS, latest, merge, person, swede
from tests.receivers import Automation


@pytest.fixture(scope="module")
def automation():
    with Automation() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def service(shared_configured, automation):
    with shared_configured(sinks={"automation": automation.entry()}) as leadgate:
        yield leadgate


@pytest.fixture
def leadgate(service, automation, monkeypatch):
    """No follow-up is due until the test says so."""
    monkeypatch.setattr(follow_ups, "HEAD_START", follow_ups.HEAD_START * 1000)
    service.forget_leads()
    automation.reset()
    return service


def cut_short(leadgate, path, **body):
    """The database is lost between the change and the first of the leads."""
    with patch("app.people.leads._revise_person", side_effect=ConnectionResetError):
        assert leadgate.http.post(path, json=body).status_code == 503


def two_people(leadgate):
    return swede(leadgate, "Noel Park", "noel@larch.example"), swede(leadgate, "Pia Strand", "pia@rowan.example")


def test_the_leads_follow_a_merge(leadgate):
    noel, pia = two_people(leadgate)
    cut_short(leadgate, f"/v1/people/{noel.lead_id}/merge", into=pia.lead_id)
    assert latest(leadgate, noel) == noel
    leadgate.skip_waits()
    assert (latest(leadgate, noel).owner, "merged by admin" in latest(leadgate, noel).reason) == (pia.owner, True)


def test_the_leads_follow_the_undoing_of_a_merge(leadgate):
    noel, pia = (
        swede(leadgate, "Noel Park", "noel@larch.example"),
        leadgate.send(email="p@rowan.example", consent="withdrawn"),
    )
    [link] = merge(leadgate, pia, noel)["merges"]
    cut_short(leadgate, f"/v1/merges/{link['id']}/undo")
    assert latest(leadgate, noel).action == "block"
    leadgate.skip_waits()
    assert (latest(leadgate, noel).action, latest(leadgate, noel).owner) == ("assign", noel.owner)


def test_the_leads_follow_a_reassignment_and_the_sink_hears_of_it(leadgate, automation):
    noel, _ = two_people(leadgate)
    cut_short(leadgate, f"/v1/people/{noel.lead_id}/reassign", owner=ADA)
    leadgate.skip_waits()
    assert (latest(leadgate, noel).owner, latest(leadgate, noel).reviewer) == (ADA, "admin")
    assert latest(leadgate, noel).id in [decision["id"] for decision in automation.decisions]


def test_a_late_follow_up_does_not_undo_a_later_reassignment(leadgate):
    noel, _ = two_people(leadgate)
    cut_short(leadgate, f"/v1/people/{noel.lead_id}/reassign", owner=ADA)
    leadgate.post(f"/v1/people/{noel.lead_id}/reassign", owner=BO)
    leadgate.skip_waits()
    assert (latest(leadgate, noel).owner, person(leadgate, noel)["owner"]) == (BO, BO)


def test_the_leads_follow_a_recorded_opt_out(leadgate):
    noel, _ = two_people(leadgate)
    cut_short(leadgate, f"/v1/people/{noel.lead_id}/consent", kind="opt_out", source="phone call")
    leadgate.skip_waits()
    assert latest(leadgate, noel).rule == "opted-out"


def test_the_leads_follow_an_opt_out_that_a_reviewer_finds_in_a_later_one(leadgate):
    first, later = (swede(leadgate, "Noel Park", "noel@larch.example") for _ in range(2))
    cut_short(leadgate, f"/v1/decisions/{later.id}/review", action="opt_out")
    leadgate.skip_waits()
    assert latest(leadgate, first).rule == "opted-out"


@pytest.mark.parametrize("action", ["merge", "separate"])
def test_a_lead_that_waited_for_a_doubtful_duplicate_follows_the_reviewer(leadgate, action):
    leadgate.send(**EVA_AT_WORK)
    doubtful, waiting = (leadgate.send(**EVA_PERHAPS, email="e7@torvald-group.example") for _ in range(2))
    assert waiting.rule == "person-in-doubt"
    cut_short(leadgate, f"/v1/decisions/{doubtful.id}/review", action=action)
    leadgate.skip_waits()
    assert latest(leadgate, waiting).action == "merge"


def test_a_follow_up_finds_nothing_to_do_once_the_person_is_erased(leadgate):
    noel, _ = two_people(leadgate)
    cut_short(leadgate, f"/v1/people/{noel.lead_id}/consent", kind="opt_out", source="phone call")
    cut_short(leadgate, f"/v1/people/{noel.lead_id}/reassign", owner=ADA)
    assert leadgate.run("people", "erase", noel.lead_id, "--apply").status == 0
    leadgate.skip_waits()
    assert leadgate.count("decisions") == 2


def test_a_change_that_is_followed_up_at_once_leaves_no_job(leadgate):
    noel, pia = two_people(leadgate)
    merge(leadgate, noel, pia)
    assert latest(leadgate, noel).owner == pia.owner
    assert leadgate.sql("SELECT FROM pgqueuer WHERE entrypoint LIKE 'follow%'") == []


def test_a_job_that_comes_after_all_decides_no_lead_again(leadgate):
    noel, pia = two_people(leadgate)
    with patch("app.jobs.queue.withdraw"):
        [link] = merge(leadgate, noel, pia)["merges"]
        leadgate.post(f"/v1/merges/{link['id']}/undo")
        leadgate.post(f"/v1/people/{noel.lead_id}/reassign", owner=ADA)
        leadgate.post(f"/v1/people/{pia.lead_id}/consent", kind="opt_out", source="phone call")
    before = leadgate.decisions()
    leadgate.skip_waits()
    assert leadgate.decisions() == before


def test_an_imported_opt_out_blocks_earlier_leads_and_tells_nobody(leadgate, automation, tmp_path):
    noel, pia = two_people(leadgate)
    (file := tmp_path / "unsubscribed.txt").write_text("Noel@larch.example\nstranger@birch.example\n")
    assert leadgate.run("import", file, "--kind", "opt-outs", "--dry-run").status == 0
    leadgate.finish_jobs()
    assert latest(leadgate, noel) == noel

    assert leadgate.run("import", file, "--kind", "opt-outs").status == 0
    leadgate.finish_jobs()
    assert (latest(leadgate, noel).rule, latest(leadgate, pia)) == ("opted-out", pia)
    assert {decision["id"] for decision in automation.decisions} == {noel.id, pia.id}
