"""What the console's pages say, and what their forms do."""

import re
from datetime import UTC, datetime
from html import unescape
from uuid import UUID

import pytest

from tests.app.cast import BO, EVA_AT_HOME, EVA_AT_WORK, IVAR, STOP, latest, person, swede
from tests.browsing import Visitor, words
from tests.receivers import Automation
from tests.running import EXAMPLE_POLICY, eventually
from tests.senders import SOURCES, deliveries, events, post
from tests.vendors import OpenAIChat

MIRA = {"name": "Mira Holt", "email": "mira@alder.example", "message": "We need 400 seats across five locations"}
ROWS = """thresholds:
  - {id: trade-fair, when: {campaign: fair}, then: review}
  - {id: tender-risk, when: {campaign: tender, brand_risk.low: {above: 0}}, then: escalate}
  - {id: tender, when: {campaign: tender}, then: brief}
"""
POLICY = f"{EXAMPLE_POLICY}\nspot_checks: 1".replace("thresholds:\n", ROWS).replace("[pest@mail.example]", "pests.txt")


@pytest.fixture(scope="module")
def connected(shared_configured):
    with Automation() as automation, OpenAIChat() as llm:
        sinks = {"automation": automation.entry(actions=["block"])}
        with shared_configured(sources={"site": SOURCES["form"]}, sinks=sinks, llm=llm.entry()) as leadgate:
            (leadgate.folder / "pests.txt").write_text("pest@mail.example")
            leadgate.edit_policy(leadgate.policy_file.read_text(), POLICY)
            yield leadgate, automation, llm


@pytest.fixture
def leadgate(connected):
    yield connected[0]
    connected[1].recovers()
    connected[0].forget_leads()


@pytest.fixture
def ops(leadgate):
    return Visitor(leadgate)


def hold(leadgate, name):
    return swede(leadgate, name, f"{name.lower()}@{name.lower()}.example", campaign="fair")


def draft(leadgate, text):
    return {"text": text.replace("\n", "\r\n"), "based_on": leadgate.get("/v1/policy")["version"]}


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/", "No leads in this period"),
        ("/review", "Nothing is waiting"),
        ("/spot-checks", "Nothing to check"),
        ("/decisions", "No decisions yet"),
        ("/connections", "No failed deliveries"),
    ],
)
def test_an_empty_page_says_so_and_loads_nothing_from_elsewhere(ops, path, said):
    page = ops.open(path)
    assert said in words(page)
    assert "default-src 'none'; script-src 'self'" in page.headers["content-security-policy"]
    assert all(link.startswith(("/console", "/docs", "?")) for link in re.findall(r'(?:src|href)="(.*?)"', page.text))


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/nowhere", 404, "There is no page at this address"),
        (f"/decisions/{UUID(int=7)}", 404, "There is no decision"),
        (f"/people/{UUID(int=7)}", 404, "There is no person"),
        ("/?period=ever", 422, "a value that this page does not take"),
        ("/decisions?email=mira", 422, '"mira" is no e-mail address'),
        ("/decisions?last=9999-12-31", 422, "is no date"),
        ("/decisions?rule=%00", 422, "NUL"),
    ],
)
def test_a_wrong_address_gets_a_page_in_words(ops, path, status, said):
    page = ops.open(path)
    assert (page.status_code, said in words(page)) == (status, True)


def test_the_overview_counts_leads_turns_and_savings(one_day, leadgate, ops):
    for name in ("Ana", "Ben", "Cai", "Dov"):
        swede(leadgate, name, f"{name}@{name}.example")
    hold(leadgate, "Ines")
    for period in ("today", "90d"):
        said = words(ops.open("/", period=period, price=500))
        assert all(part in said for part in ("Assigned 4 Held 1", f"{IVAR} 50%", "LLM cost avoided $2.00")), said


def test_the_overview_of_a_long_log_counts_the_latest_decisions_and_says_so(leadgate, ops, monkeypatch):
    monkeypatch.setattr("app.console.activity.MOST_COUNTED", 2)
    for name in ("Ana", "Ben", "Cai", "Dov"):
        hold(leadgate, name)
    said = words(ops.open("/"))
    assert ("the latest 2 decisions" in said, "Held 2" in said) == (True, True)


def test_a_search_narrows_the_log_and_keeps_its_filters_from_page_to_page(leadgate, ops, monkeypatch):
    monkeypatch.setattr("app.console.search.PAGE_SIZE", 1)
    hold(leadgate, "Ana"), leadgate.send(**MIRA), hold(leadgate, "Ben")
    today = datetime.now(UTC).date()
    assert "Mira Holt" in words(ops.open("/decisions", email=" Mira@Alder.example", rule="", last=today))
    assert "No decision matches" in words(ops.open("/decisions", last="2020-01-01"))

    first = ops.open("/decisions", action="review")
    older = unescape(re.search(r'href="(\?[^"]+)">Older', first.text)[1])
    assert ("Ben" in words(first), "Ana" in words(ops.open(f"/decisions{older}"))) == (True, True)


def test_a_decision_shows_its_probabilities_against_the_thresholds_and_the_rows_tried(leadgate, ops):
    said = words(ops.open(f"/decisions/{leadgate.send(**MIRA).id}"))
    assert "Above 0.9, so assign to strategic" in said
    assert "blocked-domain domain is on blocked_domains block No match" in said
    assert re.search(r"strategic owner.strategic is above 0.9 assign to strategic [\d.]+ Decided", said)


def test_a_decision_shows_what_the_llm_said_and_wrote(leadgate, ops, connected):
    connected[2].answers(brand_risk="medium")
    first = leadgate.send(**MIRA, campaign="tender")
    leadgate.finish_jobs()
    earlier, later = (words(ops.open(f"/decisions/{one.id}")) for one in (first, latest(leadgate, first)))
    assert ("A later decision has replaced this one" in earlier, "(escalation): answered" in earlier) == (True, True)
    assert ("The LLM picked medium" in later, connected[2].draft in later) == (True, True)
    assert "LLM calls 2" in words(ops.open("/"))


def test_a_refused_answer_keeps_its_note_and_an_opt_out_that_was_misread_can_be_overturned(leadgate, ops):
    path = f"/decisions/{swede(leadgate, 'Ines Falk', 'ines@norvik.example', message=STOP).id}"
    refused = ops.submit(path, action="assign", to="", note="She rang")
    assert ("Choose the team or the owner" in words(refused), 'value="She rang"' in refused.text) == (True, True)
    assert "found to be no opt-out by admin (She rang)" in words(ops.submit(path, action="overturn", note="She rang"))


def test_the_second_of_two_reviewers_is_told_that_their_answer_was_not_used(leadgate, ops):
    held = hold(leadgate, "Ines")
    leadgate.review(held, "reject")
    late = ops.submit(f"/review/{held.id}", action="release")
    assert (late.status_code, "Someone else settled this lead first" in words(late)) == (409, True)
    assert latest(leadgate, held).action == "reject"


def test_a_long_queue_is_worked_a_page_at_a_time(leadgate, ops, monkeypatch):
    monkeypatch.setattr("app.console.review.PAGE_SIZE", 1)
    first, second = hold(leadgate, "Ana"), hold(leadgate, "Ben")
    assert f'/review?after={first.id}" data-key="j"' in ops.open("/review").text
    assert "ben@ben.example" in words(ops.open("/review", after=first.id))
    assert "ana@ana.example" in words(ops.submit(f"/review/{second.id}?after={first.id}", action="reject"))


def test_ops_reassign_a_person_record_their_opt_out_and_undo_a_merge(leadgate, ops):
    at_work, at_home = leadgate.send(**EVA_AT_WORK), leadgate.send(**EVA_AT_HOME)
    path = f"/people/{at_work.person_id}"
    assert "has left" in words(ops.submit(f"{path}/owner", owner="max@seller.example"))
    assert f"Owner {BO}" in words(ops.submit(f"{path}/owner", owner=BO))
    assert "Consent to e-mail Withdrawn" in words(ops.submit(f"{path}/consent", kind="opt_out", source="a call"))
    ops.submit(re.search(r'action="/console([^"]+/undo)"', ops.open(path).text)[1])
    assert person(leadgate, at_home)["id"] != person(leadgate, at_work)["id"]


def test_a_spot_check_feeds_the_overview_and_a_wrong_decision_is_opened_for_mending(leadgate, ops):
    right, wrong = leadgate.send(**MIRA), leadgate.send(**MIRA | {"name": "Kai Dune", "email": "kai@dune.example"})
    assert re.search(r'name="label.owner" value="strategic" checked', ops.open("/spot-checks").text)
    assert "Answer at least one" in words(ops.submit(f"/spot-checks/{right.id}", **{"label.owner": ""}))
    assert "did the right thing" in words(ops.submit(f"/spot-checks/{right.id}", **{"label.owner": "strategic"}))
    assert ops.submit(f"/spot-checks/{wrong.id}", **{"label.owner": "partner"}).url.path.endswith(wrong.id)
    assert "Right when checked 50% 2 spot checks" in words(ops.open("/"))


def test_a_lead_that_is_tried_is_decided_and_not_stored(leadgate, ops):
    assert "Assigned to dana@seller.example" in words(ops.submit("/try", **MIRA, phone=""))
    assert "Rule trade-fair" in words(ops.submit("/try", **MIRA, others="campaign: fair"))
    assert '"fair" is no field' in words(ops.submit("/try", **MIRA, others="fair"))
    assert "Fill in at least one field" in words(ops.submit("/try", name=" "))
    assert leadgate.decisions() == []


def test_failed_deliveries_and_unreadable_events_are_listed_and_can_be_run_again(leadgate, ops, connected):
    connected[1].fails(400)
    leadgate.send(email="pest@mail.example")
    post(leadgate, "site", [7])
    [dead], [unreadable] = eventually(lambda: deliveries(leadgate, state="dead")), events(leadgate, state="unreadable")
    said = words(ops.submit("/connections/check"))
    assert ("HTTP 400" in said, unreadable.reason in said, "Needs a real event" in said) == (True,) * 3

    connected[1].recovers()
    assert "1 delivery will be sent again" in words(ops.submit("/connections/deliveries/retry", id=dead.id))
    assert "1 event will be read again" in words(ops.submit("/connections/events/retry"))
    eventually(lambda: deliveries(leadgate, state="delivered"))


def test_a_draft_is_warned_of_slips_and_one_with_a_fault_is_never_applied(leadgate, ops):
    idle = draft(leadgate, POLICY.replace("[gus@seller.example]", "[]"))
    assert 'The team "partner" is empty' in words(ops.submit("/policy/check", **idle))
    refused = ops.submit("/policy/apply", **draft(leadgate, POLICY.replace("above: 0.98", "above: 98")))
    assert (refused.status_code, "Did you mean 0.98?" in words(refused)) == (422, True)
    assert "the same as the active policy" in words(ops.submit("/policy/check", **draft(leadgate, POLICY)))


def test_a_draft_can_use_the_stored_lists_and_reads_no_file_of_the_server(leadgate, ops):
    (private := leadgate.folder / "private.txt").write_text("nobody-may-read-this")
    assert "The draft is valid" in words(ops.submit("/policy/check", **draft(leadgate, POLICY)))
    for name in (private.name, str(private)):
        said = words(ops.submit("/policy/check", **draft(leadgate, POLICY.replace("pests.txt", name))))
        assert ("only the list files of the active policy" in said, "nobody-may-read" in said) == (True, False)


def test_of_two_editors_the_second_keeps_their_draft_and_overwrites_nothing(leadgate, ops):
    first, second = (draft(leadgate, POLICY.replace("0.70", to)) for to in ("0.71", "0.72"))
    assert "policy.yaml holds another version" in words(ops.submit("/policy/apply", **first))
    said = words(ops.submit("/policy/apply", **second))
    assert ("Someone changed the policy while you were editing" in said, "above: 0.72" in said) == (True, True)
    assert "above: 0.71" in words(ops.open("/policy"))
    assert "holds another version" not in words(ops.submit(f"/policy/versions/{first['based_on']}"))
    eventually(lambda: leadgate.get("/v1/policy")["version"] == first["based_on"])


def test_an_erased_person_is_on_no_page_and_their_lookalike_can_still_be_reviewed(leadgate, ops):
    eva = leadgate.send(**EVA_AT_WORK, message="We need 400 seats")
    lookalike = leadgate.send(name="Eva Lindqvist", company="Torvald", phone="+46 70 174 06 99", country="SE")
    assert EVA_AT_WORK["email"] in words(ops.open("/review"))
    leadgate.post(f"/v1/people/{eva.person_id}/erase")

    theirs = ("/decisions", f"/decisions/{eva.id}", f"/people/{eva.person_id}")
    for path in (*theirs, "/", "/review", "/spot-checks", f"/decisions/{lookalike.id}"):
        page = ops.open(path)
        assert (page.status_code, "torvald.example" in page.text) == (200, False), path
        assert ("Erased person" in words(page)) == (path in theirs), path
    assert "has been erased" in words(ops.submit(f"/decisions/{eva.id}", action="block"))
    assert "Nothing is waiting" in words(ops.submit(f"/review/{lookalike.id}", action="separate"))
