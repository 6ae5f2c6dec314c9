"""What a reviewer's answer does, and what it cannot do."""

import pytest

from pipeline.answers import FAILED
from pipeline.consent import standing
from pipeline.facts import Known
from pipeline.review import ReviewError
from tests.pipeline.deciding import HARMLESS, MONDAY, Router, edited, entry, model_says, on, outcome, returning

OPTED_OUT = entry("opt_out", on(3))
RISKY = model_says(brand_risk="high")


def after(*arguments, **fields):
    router = Router()
    router.send(*arguments, **fields)
    return router


def test_a_release_decides_again_with_every_holding_row_waived():
    router = after(RISKY)
    released = router.review("release", note="a known joker")
    assert (*outcome(released), router.turns_taken) == ("assign", "smb", 1)
    assert "released by rita (a known joker)" in released.reason
    assert [step.rule for step in released.trace if step.waived] == ["high-risk", "risk-doubt"]


@pytest.mark.parametrize("answers", [model_says(owner={"smb": 0.5}), model_says(owner="not_sales"), FAILED])
def test_a_release_uses_the_fallback_team_if_no_owner_results(answers):
    assert after(answers).review("release").owner == "lee@seller.example"


def test_a_release_with_nobody_to_go_to_stays_in_review():
    router = Router(edited("fallback_team: qualifying", ""))
    router.send(FAILED)
    assert outcome(router.review("release")) == ("review", "nobody-available")


def test_a_block_by_a_list_can_be_released():
    assert outcome(after(email="mira@rival.example").review("release", HARMLESS)) == ("assign", "smb")


def test_a_release_does_not_waive_what_the_model_reads_only_then():
    released = after(email="mira@rival.example").review("release", model_says(contact_allowed="no"))
    assert (released.action, released.opts_out) == ("block", "read")


@pytest.mark.parametrize("lead", [{"consent": "withdrawn"}, {"known": returning(None, OPTED_OUT)}])
@pytest.mark.parametrize("answer", [{"action": "release"}, {"action": "assign", "team": "smb"}])
def test_no_review_waives_an_explicit_opt_out(lead, answer):
    with pytest.raises(ReviewError, match="No review lifts an opt-out"):
        after(**lead).review(answers=HARMLESS, **answer)


def test_the_lead_that_withdrew_can_be_released_once_an_opt_in_is_recorded():
    ledger = Known(consent=(entry("opt_out", MONDAY), entry("opt_in", on(10))))
    released = after(consent="withdrawn").review("release", HARMLESS, ledger)
    assert (released.action, released.opts_out) == ("assign", None)


def test_releasing_a_ticked_box_records_an_opt_in_and_leaves_a_separate_do_not_call():
    same_objection = entry("opt_out", on(3), "number", "phone")
    no_calls = entry("opt_out", on(4), "switchboard", "phone")
    router = after(known=Known(consent=(OPTED_OUT, same_objection, no_calls)), consent=True)
    assert router.review("release").goes_ahead
    assert standing(router.facts.known.consent, "email").granted
    assert standing(router.facts.known.consent, "phone").opt_outs == (no_calls,)


def test_a_released_box_does_not_cover_an_opt_out_that_comes_to_light_later():
    router = after(known=Known(consent=(OPTED_OUT,)), consent=True)
    router.review("release")
    merged = Known(consent=(*router.facts.known.consent, entry("opt_out", on(4), "work")))
    verdict = router.review("merge", known=merged)
    assert (verdict.action, verdict.opted_out) == ("review", True)


def test_a_reviewer_can_overturn_what_the_model_misread():
    ledger = Known(consent=(entry("opt_out", MONDAY, read_by_model=True),))
    verdict = after(model_says(contact_allowed="no")).review("overturn", known=ledger, note="quotes a footer")
    assert (verdict.action, verdict.contact, verdict.opts_out) == ("assign", "yes", None)


@pytest.mark.parametrize("opt_out", [entry("opt_out", MONDAY), entry("opt_out", on(3), read_by_model=True)])
def test_a_stated_opt_out_or_that_of_another_lead_cannot_be_overturned(opt_out):
    with pytest.raises(ReviewError, match="this very lead"):
        after(known=Known(consent=(opt_out,))).review("overturn", note="a mistake")


def test_a_reviewer_names_an_owner_without_a_turn_or_a_team_with_one():
    router = after(RISKY)
    named = router.review("assign", owner="gus@seller.example")
    assert (*outcome(named), named.team, router.turns_taken) == ("assign", "reviewer", "partner", 0)
    assert (router.review("assign", team="dach").owner, router.turns_taken) == ("hanna@seller.example", 1)


@pytest.mark.parametrize(
    ("answer", "action", "contact", "opts_out"),
    [("block", "block", "no", None), ("opt_out", "block", "no", "stated"), ("reject", "reject", "yes", None)],
)
def test_a_lead_that_a_reviewer_stops_still_shows_its_owner(answer, action, contact, opts_out):
    verdict = after(RISKY, email="mira@brightmoor.example").review(answer)
    assert (verdict.action, verdict.contact, verdict.opts_out) == (action, contact, opts_out)
    assert verdict.owner == "dana@seller.example"


def test_rejecting_a_lead_does_not_turn_doubt_about_contact_into_a_yes():
    assert after(known=returning(None, OPTED_OUT), consent=True).review("reject").contact == "review"
