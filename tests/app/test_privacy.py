"""A person asks what is held on them, or to be forgotten."""

import json
from types import SimpleNamespace

import pytest

from tests.app.cast import BO, EVA, EVA_AT_HOME, EVA_AT_WORK, IVAR, STOP, erase, latest, merge, person, swede
from tests.dumps import pg_dump
from tests.receivers import Automation, HubSpot
from tests.running import Leadgate, at_once, eventually
from tests.senders import SOURCES, deliveries, events, hubspot_event, post, report
from tests.stand_ins import ORDINARY
from tests.vendors import OpenAIChat, Strands

HER_TRACES = ("lindqvist", "01740605", "174 06", "torvald", "zeppelin")


@pytest.fixture(scope="module")
def connected(shared_configured):
    with (
        Automation() as automation,
        HubSpot() as crm,
        Strands() as decider,
        OpenAIChat() as llm,
        shared_configured(
            policy="decider: remote",
            sources={"site": SOURCES["form"], "crm": SOURCES["hubspot"]},
            sinks={"automation": automation.entry(), "crm": crm.entry()},
            deciders={"remote": decider.entry(cache_seconds=0, timeout=30)},
            llm=llm.entry(),
        ) as leadgate,
    ):
        yield SimpleNamespace(leadgate=leadgate, automation=automation, crm=crm, decider=decider, llm=llm)


@pytest.fixture
def leadgate(connected):
    """After each test, the log has to verify, reproduce and reconcile."""
    leadgate = connected.leadgate
    connected.decider.answers(**ORDINARY | {"owner": "smb"})
    yield leadgate
    for other in (connected.automation, connected.crm, connected.llm):
        other.recovers()
    leadgate.skip_waits()
    findings = [one for one in leadgate.get("/v1/audit/verification")["findings"] if "policy" not in one["table"]]
    checks = (
        findings,
        leadgate.get("/v1/audit/reconciliation")["discrepancies"],
        leadgate.run("audit", "reproduce").status,
    )
    leadgate.forget_leads()  # It also empties the chain, which has sealed the policy.
    connected.automation.reset(), connected.crm.reset(), connected.llm.requests.clear()
    assert checks == ([], [], 0)


def traces(text, words=HER_TRACES):
    return [word for word in words if word in text.lower()]


def consent(leadgate, decision, kind, **rest):
    leadgate.post(f"/v1/people/{decision.lead_id}/consent", kind=kind, **{"source": "phone call"} | rest)


@pytest.fixture
def eva(leadgate, connected):
    """She has left something of hers in every place that can hold it."""
    connected.decider.answers(owner="smb", llm_required="yes")
    connected.llm.note = "Eva Lindqvist builds zeppelins."
    lead = EVA_AT_WORK | {
        "message": "Seats for our zeppelin works",
        "consent": True,
        "consent_wording": "Zeppelin news",
    }
    first = SimpleNamespace(
        **leadgate.http.post("/v1/leads", json=lead, headers={"Idempotency-Key": lead["email"]}).json()
    )
    post(leadgate, "site", EVA_AT_HOME | {"external_id": "lindqvist-7"})
    post(leadgate, "site", {"note": "Write to Eva.Lindqvist+fair@torvald.example", "cc": "lindqvist@fair.example"})
    post(leadgate, "site", {"who": "Lindqvist, Eva"})
    post(leadgate, "site", {"remark": "ring me on 070-174 06 05 about it"})
    leadgate.finish_jobs()
    leadgate.review(latest(leadgate, first), "assign", owner=BO, note="Ms Lindqvist asked for Bo")
    consent(leadgate, first, "opt_out", source="call with Eva Lindqvist", wording="No more about zeppelins")
    leadgate.skip_waits()
    return first


def test_after_an_erasure_a_dump_holds_nothing_of_the_person(leadgate, eva):
    assert traces(pg_dump(leadgate)) == list(HER_TRACES)
    erasure = erase(leadgate, eva)
    assert traces(pg_dump(leadgate)) == []
    assert [copy["sink"] for copy in erasure["copies"]] == ["automation", "crm"]
    assert leadgate.sql("SELECT erased_by, cause, decisions_erased FROM audit.erasures") == [
        ("admin", "request", leadgate.count("decisions"))
    ]
    assert [leadgate.count(table) for table in ("labels", "briefs", "crm_records", "event_bodies")] == [0] * 4


def test_an_export_has_all_that_is_held_on_the_person_and_nothing_on_another(leadgate, eva, monkeypatch):
    monkeypatch.setattr("app.people.history.MOST_DECISIONS", 1)
    swede(leadgate, "Gil Oakes", "gil@oakum.example")
    post(leadgate, "site", {"who": "Gil Oakes"})
    held = leadgate.get(f"/v1/people/{eva.person_id}/export")
    assert [name for name, rows in held.items() if not rows] == []
    assert (len(held["person"]["decisions"]), len(held["events"])) == (
        len(leadgate.decisions(person_id=eva.person_id)),
        3,
    )
    assert (traces(str(held)), traces(str(held), ["oak"])) == (list(HER_TRACES), [])
    assert json.loads(leadgate.run("people", "export", EVA_AT_HOME["email"]).out)["person"] == held["person"]


def test_the_log_still_lists_an_erased_decision_and_nothing_more_can_be_done_with_it(leadgate):
    gil, mira = swede(leadgate, "Gil Oakes", "gil@oakum.example"), swede(leadgate, "Mira Holt", "mira@alder.example")
    erase(leadgate, gil)
    listed = latest(leadgate, gil)
    assert (listed.erased, listed.input, listed.owner, listed.source) == (True, {}, IVAR, "api")
    assert (leadgate.get(f"/v1/decisions/{gil.id}"), latest(leadgate, mira)) == (vars(listed), mira)
    assert (leadgate.decisions(email="gil@oakum.example"), bool(person(leadgate, gil)["erased_at"])) == ([], True)
    assert "by admin (cause: request)" in leadgate.run("audit", "explain", gil.id).out
    assert leadgate.http.get("/v1/audit/export").text.count(gil.id) == 1

    for path, body in {
        f"decisions/{gil.id}/review": {"action": "block"},
        f"people/{gil.person_id}/erase": {},
        f"people/{gil.person_id}/reassign": {"owner": BO},
        f"people/{gil.person_id}/consent": {"kind": "opt_in", "source": "a call with Gil"},
        f"people/{mira.person_id}/merge": {"into": gil.person_id},
    }.items():
        assert leadgate.http.post(f"/v1/{path}", json=body).status_code == 410


def test_an_opted_out_person_stays_blocked_at_each_of_their_addresses_until_they_opt_in(leadgate, connected):
    home = swede(leadgate, "Eva", "eva@home.example")
    connected.decider.answers(contact_allowed="no")
    merge(leadgate, home, work := leadgate.send(**EVA_AT_WORK, message=STOP))
    connected.decider.answers(contact_allowed="yes")
    erase(leadgate, work)

    again = [
        leadgate.send(phone=EVA["phone"]),
        swede(leadgate, "Eva", "Eva+new@home.example"),
        leadgate.send(**EVA_AT_WORK),
    ]
    assert [(one.action, one.rule) for one in again] == [("block", "opted-out")] * 3
    consent(leadgate, again[1], "opt_in")
    assert swede(leadgate, "Eva", "eva@home.example").contact == "yes"


def test_someone_who_is_not_opted_out_comes_back_as_a_new_person_but_not_by_a_retry(leadgate):
    def send(key):
        lead = {"email": "gil@oakum.example", "country": "SE", "consent": True}
        return SimpleNamespace(**leadgate.http.post("/v1/leads", json=lead, headers={"Idempotency-Key": key}).json())

    first = send("gil-1")
    leadgate.finish_jobs()  # So that the CRM's record is not created between the two.
    consent(leadgate, first, "opt_out"), consent(leadgate, first, "opt_in")
    erase(leadgate, first)
    retried, new = send("gil-1"), send("gil-2")
    assert (retried.id, retried.erased, new.action, new.person_id != first.person_id) == (
        first.id,
        True,
        "assign",
        True,
    )


def test_a_lead_that_resembled_the_person_keeps_its_place_in_the_queue_and_loses_what_it_held_of_them(leadgate):
    eva = leadgate.send(**EVA_AT_WORK)
    consent(leadgate, eva, "opt_out", source="met at the zeppelin fair", channel="email")
    alike = [leadgate.send(name=name, phone=EVA["phone"], country="SE") for name in ("Lindqvist", "Eva")]
    assert [one.duplicate["person_id"] for one in alike] == [eva.person_id] * 2
    leadgate.review(alike[1], "assign", owner=BO, note="Not the one with the zeppelin")

    assert erase(leadgate, eva)["decisions_redacted"] == 3
    assert traces(leadgate.dump(), ["zeppelin", "torvald"]) == []
    assert leadgate.decisions(held=True) == [alike[0]]
    assert leadgate.review(alike[0], "separate").action == "assign"
    erase(leadgate, alike[1])


def test_a_stranger_who_was_once_merged_with_the_person_by_mistake_keeps_nothing_of_them(leadgate):
    eva, gil = leadgate.send(**EVA_AT_WORK), swede(leadgate, "Gil Oakes", "gil@oakum.example")
    consent(leadgate, eva, "opt_out", source="met at the zeppelin fair")
    [mistake] = merge(leadgate, gil, eva)["merges"]
    assert "zeppelin" in latest(leadgate, gil).reason
    leadgate.post(f"/v1/merges/{mistake['id']}/undo")
    erase(leadgate, eva)
    assert (traces(leadgate.dump()), latest(leadgate, gil).input["name"]) == ([], "Gil Oakes")


def test_a_write_to_the_crm_that_ends_after_the_erasure_leaves_no_link_to_the_person(leadgate, connected, monkeypatch):
    erasures = []
    monkeypatch.setattr(connected.crm, "after_write", lambda _: erasures.append(erase(leadgate, *leadgate.decisions())))
    leadgate.send(**EVA_AT_WORK)
    leadgate.skip_waits()
    assert (len(erasures), leadgate.count("crm_records"), leadgate.count("match_keys")) == (1, 0, 0)
    assert [(one.state, one.external_id) for one in deliveries(leadgate, sink="crm")] == [("skipped", None)]


def test_a_colleague_keeps_the_account_but_not_the_name_that_the_person_gave_it(leadgate):
    eva = swede(leadgate, "Eva Lindqvist", "eva@torvald.example", company="Eva Lindqvist Consulting")
    swede(leadgate, "Omar Berg", "omar@torvald.example")
    post(leadgate, "site", {"note": "geneva@torvald.example"})
    leadgate.finish_jobs()
    assert erase(leadgate, eva)["event_bodies_erased"] == 0
    assert traces(leadgate.dump(), ["lindqvist"]) == []
    later = swede(leadgate, "Pia Strand", "pia@torvald.example")
    assert (later.rule, later.owner) == ("known-account", eva.owner)


def test_an_erased_lead_leaves_the_review_queue(leadgate, connected):
    connected.decider.answers(brand_risk="high")
    held = leadgate.send(email="max@gore.example", message="I will sue.")
    assert leadgate.decisions(held=True) == [held]
    erase(leadgate, held)
    assert leadgate.decisions(held=True) == []


@pytest.mark.parametrize("answers", [{"owner": {"smb": 0.5, "partner": 0.5}}, {"owner": "smb", "llm_required": "yes"}])
def test_jobs_and_deliveries_that_are_under_way_end_and_bring_nothing_back(leadgate, connected, answers):
    connected.decider.answers(**answers)
    connected.automation.fails(503), connected.crm.fails(503), connected.llm.hangs()
    connected.llm.note = connected.llm.reason = "She builds zeppelins."
    eva = leadgate.send(email=EVA_AT_WORK["email"], message="Seats for our zeppelin works")
    connected.llm.wait_for()
    erase(leadgate, eva)

    connected.automation.recovers(), connected.crm.recovers(), connected.llm.recovers()
    leadgate.skip_waits()
    assert ({one.state for one in deliveries(leadgate)}, traces(leadgate.dump())) == ({"skipped"}, [])
    assert (len(leadgate.decisions()), leadgate.get("/v1/savings")["settled"]["pending"]) == (1, 0)


def test_a_lead_that_arrives_during_an_erasure_is_wholly_erased_or_wholly_new(leadgate):
    first = leadgate.send(**EVA_AT_WORK)
    at_once(lambda number: leadgate.send(**EVA_AT_WORK) if number else erase(leadgate, first), range(8))
    assert all(one.erased == (one.person_id == first.person_id) for one in leadgate.decisions())


def test_a_deletion_for_privacy_in_hubspot_erases_here_and_an_ordinary_one_does_not(leadgate, connected):
    record = connected.crm.person("Eva Lindqvist", EVA_AT_WORK["email"])
    report(leadgate, record, "contact.creation")
    leadgate.finish_jobs()
    report(leadgate, record, "contact.deletion")
    assert (events(leadgate)[-1].state, leadgate.decisions()[0].erased) == ("ignored", False)

    report(leadgate, record, "contact.privacyDeletion")
    assert (events(leadgate)[-1].state, traces(leadgate.dump()), leadgate.count("event_bodies")) == ("updated", [], 0)
    post(leadgate, "crm", [hubspot_event(record, "object.privacyDeletion", objectTypeId="0-1")])
    assert "nothing is held" in events(leadgate)[-1].reason
    assert leadgate.sql("SELECT erased_by, cause FROM audit.erasures") == [("crm:crm", "crm")]


def test_the_command_shows_whom_it_would_erase_and_also_finds_someone_who_never_became_a_lead(leadgate):
    leadgate.send(**EVA_AT_WORK)
    post(leadgate, "site", {"note": "Reach me at gil@oakum.example", "cc": "sales@seller.example"})
    leadgate.finish_jobs()
    preview = leadgate.run("people", "erase", EVA_AT_WORK["email"])
    assert ("Eva Lindqvist" in preview.err, leadgate.count("erasures")) == (True, 0)

    for address in (EVA_AT_WORK["email"], "gil@oakum.example"):
        assert leadgate.run("people", "erase", address, "--apply").out.startswith("Erased.")
        assert leadgate.run("people", "erase", address, "--apply").err == f"Nothing is held on {address}.\n"
    assert traces(leadgate.dump(), ["oakum", *HER_TRACES]) == []


def test_a_body_is_theirs_in_any_spelling_of_their_address_or_with_both_their_name_and_number(leadgate):
    eva = leadgate.send(**EVA_AT_WORK | {"email": "eva@bücher.example"})
    for note in (
        "Write to Eva@Bücher.example",
        "https://seller.example/thanks?who=eva%40b%C3%BCcher.example",
        "Eva Lindqvist, 070-174 06 05, asks for sales@seller.example",
        "Omar, 070-174 06 05, omar@torvald.example",
    ):
        post(leadgate, "site", {"note": f"{note} (cc: desk@seller.example)"})
    leadgate.finish_jobs()
    assert erase(leadgate, eva)["event_bodies_erased"] == 3
    assert traces(leadgate.dump("event_bodies"), ["eva", "omar"]) == ["omar"]


def test_the_preview_names_another_person_who_has_the_same_number(leadgate):
    leadgate.send(**EVA_AT_WORK)
    alike, gil = leadgate.send(name="Eva", phone=EVA["phone"]), swede(leadgate, "Gil Oakes", "gil@torvald.example")
    preview = leadgate.run("people", "erase", EVA_AT_WORK["email"]).err
    assert (alike.person_id in preview, gil.person_id in preview) == (True, False)


def test_a_retention_period_erases_those_who_have_been_silent_and_keeps_their_opt_outs(leadgate):
    eva, _ = leadgate.send(**EVA_AT_WORK), swede(leadgate, "Gil Oakes", "gil@oakum.example")
    consent(leadgate, eva, "opt_out")
    post(leadgate, "site", {"note": "zeppelin"})
    leadgate.finish_jobs()
    leadgate.let_pass(days=31)
    gil = swede(leadgate, "Gil Oakes", "gil@oakum.example")

    assert "No retention period" in leadgate.run("people", "expire", "--apply").err
    assert "Would erase people: 0; event bodies: 0" in leadgate.run("people", "expire", "--retention-days", 32).err
    assert "Would erase people: 1; event bodies: 1" in leadgate.run("people", "expire", "--retention-days", 30).err
    with Leadgate(leadgate.settings.database_url, leadgate.folder, config=leadgate.settings.config, retention_days=30):
        eventually(lambda: leadgate.sql("SELECT cause FROM audit.erasures") == [("retention",)])
    assert traces(leadgate.dump()) == []
    assert [one.erased for one in leadgate.decisions(person_id=gil.person_id)] == [False, False]
    assert leadgate.send(**EVA_AT_WORK).rule == "opted-out"
