"""The consent ledger, and what it means for a lead."""

from itertools import permutations

import pytest

from pipeline.consent import standing
from pipeline.facts import Known
from tests.pipeline.deciding import (
    EXAMPLE,
    Router,
    edited,
    entry,
    lookalike,
    model_says,
    on,
    outcome,
    returning,
    with_row,
)

OPTED_OUT = entry("opt_out", on(3))


def is_blocked(*entries, channel="email"):
    return bool(standing(entries, channel).opt_outs)


def test_event_time_decides_in_any_order_of_arrival():
    february, june = entry("opt_in", on(2)), entry("opt_in", on(6))
    assert not any(is_blocked(*arrived) for arrived in permutations([february, OPTED_OUT, june]))
    assert all(is_blocked(*arrived) for arrived in permutations([february, OPTED_OUT]))


def test_at_one_moment_the_opt_out_wins():
    assert is_blocked(OPTED_OUT, entry("opt_in", on(3)))


def test_a_ticked_box_grants_consent_but_lifts_no_opt_out():
    assert standing([entry("ticked", on(6))], "email").granted
    assert is_blocked(OPTED_OUT, entry("ticked", on(6)))


def test_an_opt_in_speaks_only_for_its_own_address_and_channel():
    assert is_blocked(OPTED_OUT, entry("opt_in", on(6), address="work"))
    for_email = (OPTED_OUT, entry("opt_in", on(6), channel="email"))
    assert (is_blocked(*for_email), is_blocked(*for_email, channel="phone")) == (False, True)


def test_overturning_cancels_only_the_opt_out_that_the_model_read_at_that_time():
    misread, overturned = entry("opt_out", on(3), read_by_model=True), entry("overturned", on(3))
    assert standing([misread, overturned], "email") == standing([], "email")
    assert is_blocked(OPTED_OUT, overturned)
    assert is_blocked(entry("opt_out", on(2), read_by_model=True), misread, overturned)


@pytest.mark.parametrize("value", [None, False, "", "perhaps"])
def test_an_unticked_missing_or_unknown_value_changes_nothing(value):
    assert Router().send(consent=value).action == "assign"
    assert Router().send(known=returning(None, OPTED_OUT), consent=value).action == "block"


def test_opt_out_blocks_and_records_the_withdrawal_where_block_only_blocks():
    router = Router(with_row("rules", "{id: stop, when: {message: {has: [unsubscribe]}}, then: opt_out}"))
    verdicts = [
        router.send(model_says(contact_allowed="no")),
        router.send(consent="withdrawn"),
        router.send(message="Unsubscribe!"),
        router.send(country="KP"),
    ]
    assert [verdict.opts_out for verdict in verdicts] == ["read", "stated", "stated", None]
    assert {(verdict.action, verdict.contact) for verdict in verdicts} == {("block", "no")}


def test_a_withdrawal_on_the_ledger_is_not_recorded_again():
    router = Router(edited("{consent: withdrawn},             then: block", "{consent: withdrawn}, then: opt_out"))
    verdict = router.send(known=returning(None, OPTED_OUT))
    assert (verdict.action, verdict.opts_out) == ("block", None)


@pytest.mark.parametrize("row", ["{title: nobody}, then: block", "{consent: withdrawn}, then: review"])
def test_no_policy_softens_an_opt_out(row):
    router = Router(edited("{consent: withdrawn},             then: block", row))
    assert outcome(router.send(known=Known(consent=(OPTED_OUT,)))) == ("block", "opted-out")
    assert outcome(router.send(consent="withdrawn")) == ("block", "opted-out")


def test_an_opt_out_survives_a_merge_and_the_first_objection_is_cited():
    verdict = Router().send(known=lookalike(0.99, None, entry("opt_out", on(5)), OPTED_OUT))
    assert verdict.reason == "Blocked: opted out on 2027-03-01 (form)."


def test_a_ticked_box_after_an_opt_out_goes_to_review():
    verdict = Router().send(known=returning(None, OPTED_OUT), consent=True)
    assert (*outcome(verdict), verdict.contact) == ("review", "opt-in-after-opt-out", "review")


def test_a_box_that_was_ticked_before_the_opt_out_is_blocked_however_late_it_arrives():
    assert Router().send(known=returning(None, OPTED_OUT), consent=True, at=on(2)).action == "block"


def test_a_recorded_opt_in_lifts_an_opt_out():
    assert Router().send(known=returning(None, OPTED_OUT, entry("opt_in", on(6)))).goes_ahead


def test_an_opt_out_of_calls_blocks_a_phone_lead_and_warns_on_any_other():
    known = Known(consent=(entry("opt_out", on(3), channel="phone"),))
    assert Router().send(known=known, email=None, phone="+46 8 555 0100").action == "block"
    by_email = Router().send(known=known, phone="+46 8 555 0100")
    assert by_email.goes_ahead
    assert by_email.warnings[0].startswith("Do not call")


def test_a_rule_can_require_consent_by_country():
    router = Router(with_row("rules", "{id: de, when: {country: DE, consent: not_given}, then: review}", EXAMPLE))
    assert router.send(country="DE").contact == "review"
    assert router.send(country="DE", consent=True).goes_ahead
    assert router.send(known=returning(None, entry("ticked", on(2))), country="DE").goes_ahead


@pytest.mark.parametrize(
    ("lead", "contact"),
    [
        ({"answers": model_says(contact_allowed="review")}, "review"),
        ({"answers": model_says(brand_risk="high")}, "yes"),
        ({"answers": model_says(owner="not_sales")}, "yes"),
        ({"known": lookalike(0.7)}, "yes"),
        ({"known": lookalike(0.7, None, OPTED_OUT)}, "review"),
    ],
)
def test_contact_is_review_only_when_the_doubt_is_about_contact(lead, contact):
    assert Router().send(**lead).contact == contact
