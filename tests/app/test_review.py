"""A person settles or overturns a decision."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.app.cast import ADA, BO, CY, EVA_AT_WORK, EVA_PERHAPS, IVAR, LEE, STOP, latest, person, swede


@pytest.fixture
def held(leadgate):
    leadgate.edit_policy("rules:\n", "rules:\n  - {id: trade-fair, when: {campaign: fair}, then: review}\n")
    return swede(leadgate, "Ines Falk", "ines@norvik.example", campaign="fair")


def answer(leadgate, decision_id, **review):
    return leadgate.http.post(f"/v1/decisions/{decision_id}/review", json=review)


def test_a_release_waives_the_holding_row_and_supersedes_the_decision(leadgate, held):
    assert [waiting.id for waiting in leadgate.decisions(held=True)] == [held.id]
    released = leadgate.review(held, "release", note="Met at the\x00 stand.")
    assert (released.action, released.rule, released.owner) == ("assign", "nordics", IVAR)
    assert (released.supersedes, released.stage) == (held.id, "human")
    assert "Met at the stand." in released.reason
    assert leadgate.decisions(held=True) == []


def test_a_reviewer_assigns_to_a_team_or_to_an_owner_who_then_has_the_person(leadgate, held):
    to_team = leadgate.review(held, "assign", team="smb")
    assert (to_team.action, to_team.team, to_team.owner) == ("assign", "smb", ADA)
    assert leadgate.review(to_team, "assign", owner="Cy@Seller.example").owner == CY
    assert swede(leadgate, "Ines Falk", "ines@norvik.example").owner == CY


@pytest.mark.parametrize(
    ("action", "logged", "next_time"),
    [("block", "block", "merge"), ("reject", "reject", "merge"), ("opt_out", "block", "block")],
)
def test_a_reviewer_stops_a_lead_and_only_an_opt_out_stops_the_next(leadgate, held, action, logged, next_time):
    stopped = leadgate.review(held, action)
    assert (stopped.action, stopped.rule) == (logged, "reviewer")
    assert swede(leadgate, "Ines Falk", "ines@norvik.example").action == next_time


def test_a_reviewers_opt_out_stops_the_persons_other_leads(leadgate, held):
    other = swede(leadgate, "Ines Falk", "ines@norvik.example")
    leadgate.review(held, "opt_out")
    assert latest(leadgate, other).action == "block"


def test_a_doubtful_duplicate_is_put_to_a_reviewer_who_merges_it(leadgate):
    eva, perhaps = leadgate.send(**EVA_AT_WORK), leadgate.send(**EVA_PERHAPS)
    assert (perhaps.action, perhaps.rule) == ("review", "maybe-duplicate")
    assert (perhaps.duplicate["person_id"], perhaps.duplicate["doubtful"]) == (eva.person_id, True)
    assert "name" in {each["field"] for each in perhaps.duplicate["evidence"]}

    merged = leadgate.review(perhaps, "merge")
    assert (merged.action, merged.person_id, merged.owner) == ("merge", eva.person_id, eva.owner)


def test_a_doubtful_duplicate_that_is_someone_else_goes_its_own_way(leadgate):
    eva, perhaps = leadgate.send(**EVA_AT_WORK, consent="withdrawn"), leadgate.send(**EVA_PERHAPS)
    separate = leadgate.review(perhaps, "separate")
    assert (separate.action, separate.person_id) == ("assign", perhaps.person_id)
    assert person(leadgate, eva)["merges"] == []


@pytest.mark.parametrize(("ruling", "action"), [("merge", "block"), ("separate", "merge")])
def test_sending_a_doubtful_duplicate_again_does_not_get_it_past_the_reviewer(leadgate, ruling, action):
    leadgate.send(**EVA_AT_WORK, consent="withdrawn")
    first, again = (leadgate.send(**EVA_PERHAPS, email="e7@torvald-group.example") for _ in range(2))
    assert (first.rule, again.rule, again.contact) == ("maybe-duplicate", "person-in-doubt", "review")
    leadgate.review(first, ruling)
    assert latest(leadgate, again).action == action


def test_merging_a_doubtful_opt_out_stops_the_leads_of_the_person_it_joins(leadgate):
    eva, perhaps = leadgate.send(**EVA_AT_WORK), leadgate.send(**EVA_PERHAPS, message=STOP)
    assert leadgate.review(perhaps, "merge").action == "block"
    assert latest(leadgate, eva).action == "block"


def test_a_release_reads_the_lead_that_skipped_the_model(leadgate):
    blocked = swede(leadgate, "Rex Vale", "rex@rival.example", message=STOP)
    assert "contact_allowed" not in blocked.probabilities
    released = leadgate.review(blocked, "release")
    assert (released.action, released.rule) == ("block", "asks-no-contact")
    assert person(leadgate, blocked)["consent"]["email"] == "withdrawn"


def test_a_blocked_phrase_matches_whole_words_names_its_entry_and_can_be_released(leadgate):
    leadgate.edit_policy("[guest post,", "[your website for,")
    enquiry = swede(
        leadgate, "Gil Oak", "gil@oakum.example", message="I tried your website form, please quote 200 seats"
    )
    assert enquiry.action == "assign"
    caught = swede(leadgate, "Ida Elm", "ida@elm.example", message="I looked at your website for a price of 20 seats.")
    assert caught.rule == "blocked-phrase"
    assert "your website for" in caught.reason
    assert leadgate.review(caught, "release").action == "assign"


def test_no_answer_waives_an_opt_out(leadgate):
    for stopped in (leadgate.send(**EVA_AT_WORK, message=STOP), leadgate.send(**EVA_AT_WORK)):
        for review in ({"action": "release"}, {"action": "assign", "owner": ADA}):
            response = answer(leadgate, stopped.id, **review)
            assert (response.status_code, "No review lifts an opt-out" in response.json()["detail"]) == (409, True)


def test_a_released_lead_that_no_row_gives_away_goes_to_the_fallback_team(leadgate):
    leadgate.edit_policy("{above: 0.90}", "{above: 0.90}, campaign: never")
    unchosen = leadgate.send(email="ola@fjord.example", message="We would like to buy 5 seats.")
    released = leadgate.review(unchosen, "release")
    assert (unchosen.rule, released.team, released.owner) == ("otherwise", "qualifying", LEE)


def test_of_two_reviewers_at_once_one_is_told_that_it_is_settled(leadgate, held):
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda owner: answer(leadgate, held.id, action="assign", owner=owner), (ADA, BO)))
    won, lost = sorted(answers, key=lambda response: response.status_code)
    assert (won.status_code, lost.status_code) == (200, 409)
    assert won.json()["id"] in lost.json()["detail"]
    assert [entry["owner"] for entry in person(leadgate, held)["ownership"]] == [won.json()["owner"]]


def test_answers_that_do_not_fit_say_why_and_change_nothing(leadgate, held):
    for review, status, cause in [
        ({"action": "assign"}, 422, 'needs an "owner" or a "team"'),
        ({"action": "assign", "team": "smv"}, 422, "smb"),
        ({"action": "assign", "team": "partner", "owner": ADA}, 422, "not both"),
        ({"action": "assign", "owner": "Ada"}, 422, "must be an e-mail address"),
        ({"action": "assign", "owner": "max@seller.example"}, 422, "has left"),
        ({"action": "overturn", "note": " "}, 422, 'needs a "note"'),
        ({"action": "merge"}, 409, "no doubtful duplicate"),
    ]:
        response = answer(leadgate, held.id, **review)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), review
    assert answer(leadgate, uuid4(), action="release").status_code == 404
    assert latest(leadgate, held).id == held.id
