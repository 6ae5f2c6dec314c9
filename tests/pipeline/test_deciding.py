"""How the three matters are settled, and that doubt is never a yes."""

import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pipeline.answers import FAILED, SKIPPED
from pipeline.decide import decide
from pipeline.facts import Facts, Known
from pipeline.sizing import SEGMENTS, Count, SizeReading
from tests.pipeline.deciding import (
    EXAMPLE,
    HARMLESS,
    STRANGER,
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
from tests.running import SHARED, needs_shared

ADA, BO, DANA, LEE, MAX = (f"{name}@seller.example" for name in ("ada", "bo", "dana", "lee", "max"))
OPTED_OUT = entry("opt_out", on(3))
SPAM = model_says(owner="not_sales")
UNSURE = model_says(owner={"smb": 0.6, "unsized": 0.4})
RISKY = model_says(brand_risk="high")


def reading(*counts):
    """A buyer whose message holds these numbers."""
    implied = dict.fromkeys(SEGMENTS, 0.0) | {"unsized": 1.0}
    size = SizeReading({"buyer": 0.97, "partner": 0.0, "neither": 0.03}, implied, counts)
    return replace(model_says(owner=None), size=size)


def seats(number):
    return Count(number, seats=1.0, employees=0.0)


def employees(number):
    return Count(number, seats=0.0, employees=1.0)


# The example policy


@needs_shared
def test_the_example_policy_is_the_reference_policy():
    assert (SHARED / "reference" / "policy-example.yaml").read_text() == EXAMPLE


EXAMPLE_ROWS = {
    "unreachable": ({"email": None}, "reject", None),
    "blocked-domain": ({"email": "mira@rival.example"}, "block", None),
    "blocked-email": ({"email": "pest@mail.example"}, "block", None),
    "embargo": ({"country": "Cuba"}, "block", None),
    "opted-out": ({"consent": "unsubscribed"}, "block", None),
    "blocked-phrase": ({"message": "May I write a Guest Post?"}, "reject", None),
    "known-person": ({"known": replace(returning(BO), matched_by=None)}, "assign", "smb"),
    "known-account": ({"email": "mira@brightmoor.example"}, "assign", "strategic"),
    "nordics": ({"country": "Sweden"}, "assign", "nordics"),
    "asks-no-contact": ({"answers": model_says(contact_allowed="no")}, "block", None),
    "contact-doubt": ({"answers": model_says(contact_allowed="review")}, "review", None),
    "high-risk": ({"answers": RISKY}, "review", None),
    "risk-doubt": ({"answers": model_says(brand_risk={"high": 0.5})}, "review", None),
    "duplicate": ({"known": lookalike(0.99)}, "merge", "smb"),
    "maybe-duplicate": ({"known": lookalike(0.7)}, "review", None),
    "dach-strategic": ({"answers": model_says(owner="strategic"), "country": "AT"}, "assign", "dach"),
    "strategic": ({"answers": model_says(owner="strategic")}, "assign", "strategic"),
    "mid-market": ({"answers": model_says(owner="mid_market")}, "assign", "mid_market"),
    "smb": ({}, "assign", "smb"),
    "partner": ({"answers": model_says(owner="partner")}, "assign", "partner"),
    "unsized": ({"answers": model_says(owner="unsized")}, "assign", "qualifying"),
    "not-sales": ({"answers": SPAM}, "reject", None),
    "otherwise": ({"answers": UNSURE}, "review", None),
}


@pytest.mark.parametrize("rule", EXAMPLE_ROWS)
def test_each_row_of_the_example_takes_effect(rule):
    lead, action, team = EXAMPLE_ROWS[rule]
    verdict = Router().send(**lead)
    assert (verdict.action, verdict.rule, verdict.team) == (action, rule, team)


def test_a_brief_marks_the_decision_and_holds_nothing_up():
    tender = Router().send(model_says(llm_required="yes"))
    assert (*outcome(tender), tender.brief) == ("assign", "smb", True)
    assert not Router().send().brief
    assert not Router().send(model_says(llm_required="yes", owner="not_sales")).brief


@pytest.mark.parametrize(
    "fields", [{"website": "https://www.Brightmoor.example/"}, {"email": "mira@eu.brightmoor.example"}]
)
def test_a_named_account_is_found_in_any_spelling(fields):
    assert Router().send(**fields).owner == DANA


def test_a_domain_that_only_ends_alike_is_not_the_account():
    assert Router().send(email="mira@notbrightmoor.example").rule == "smb"


def test_a_named_account_beats_the_stored_owner():
    assert Router().send(known=Known(account_owner=BO), email="mira@brightmoor.example").owner == DANA


@pytest.mark.parametrize("known", [returning(MAX), Known(account_owner=MAX)])
def test_the_people_and_accounts_of_an_owner_who_has_left_are_routed_afresh(known):
    verdict = Router().send(known=known)
    assert verdict.owner == ADA
    assert verdict.reason.endswith(f"Passed over: {MAX} has left.")


def test_no_row_gives_a_lead_to_an_owner_who_has_left():
    by_rule = Router(with_row("rules", f"{{id: all, when: {{email: present}}, then: {{assign: {MAX}}}}}"))
    by_default = Router(edited("otherwise: escalate", f"otherwise: {{assign: {MAX}}}"))
    assert (by_rule.send().owner, by_default.send(UNSURE).owner) == (ADA, LEE)


@pytest.mark.parametrize(
    ("otherwise", "action"),
    [("review", "review"), ("reject", "reject"), ("block", "block"), ("{assign: smb}", "assign")],
)
def test_otherwise_settles_a_lead_that_no_row_chose_for(otherwise, action):
    router = Router(edited("otherwise: escalate", f"otherwise: {otherwise}"))
    assert outcome(router.send(UNSURE)) == (action, "otherwise")


# Sizes


@pytest.mark.parametrize(
    ("counts", "team"),
    [
        ([], "qualifying"),
        ([seats(49)], "smb"),
        ([seats(50)], "mid_market"),
        ([seats(249)], "mid_market"),
        ([seats(250)], "strategic"),
        ([employees(99)], "smb"),
        ([employees(100)], "mid_market"),
        ([employees(1000)], "strategic"),
        ([seats(10), employees(5000)], "strategic"),
        ([seats(10), Count(2027, seats=0.0, employees=0.0)], "smb"),
    ],
)
def test_a_segment_starts_at_its_border_and_the_largest_count_wins(counts, team):
    assert Router().send(reading(*counts)).team == team


def test_changing_sizes_moves_a_lead_with_no_new_reading():
    assert Router(edited("seats: 250", "seats: 500")).send(reading(seats(400))).team == "mid_market"


# Is it someone known?


def test_a_returning_customer_who_opted_out_needs_all_three_matters():
    router = Router()
    verdict = router.send(known=lookalike(0.99, BO, OPTED_OUT))
    assert (verdict.merges, outcome(verdict), verdict.owner) == (True, ("block", "opted-out"), BO)
    assert router.turns_taken == 0


def test_an_exact_match_skips_the_rows_that_test_duplicate():
    verdict = Router(edited("0.98}},       then: merge", "0.98}}, then: review")).send(known=returning(BO))
    assert (*outcome(verdict), verdict.owner) == ("merge", "exact-match", BO)
    assert not {"duplicate", "maybe-duplicate"} & {step.rule for step in verdict.trace}


def test_the_first_matching_duplicate_row_counts_though_a_later_one_is_stricter():
    verdict = Router().send(known=lookalike(0.99, BO))
    assert (verdict.action, verdict.owner, verdict.doubtful_duplicate) == ("merge", BO, False)


def test_a_lookalike_who_is_not_merged_lends_neither_owner_nor_opt_out():
    verdict = Router().send(known=lookalike(0.5, BO, OPTED_OUT))
    assert (verdict.action, verdict.owner, verdict.merges) == ("assign", ADA, False)


def test_a_doubtful_duplicate_is_put_to_a_reviewer_whatever_the_action():
    verdict = Router().send(known=lookalike(0.7), country="KP")
    assert (verdict.action, verdict.doubtful_duplicate) == ("block", True)


# May we go ahead?


def test_the_strictest_row_wins_wherever_it_stands():
    router = Router(with_row("rules", "{id: students, when: {title: student}, then: review}"))
    assert outcome(router.send(model_says(contact_allowed="no"), title="Student")) == ("block", "asks-no-contact")


def test_among_equally_strict_rows_the_first_wins():
    assert Router().send(model_says(contact_allowed="review", brand_risk="high")).rule == "contact-doubt"
    assert Router().send(email="mira@rival.example", country="KP").rule == "blocked-domain"


@pytest.mark.parametrize(
    ("lead", "rule"),
    [
        ({"answers": RISKY, "known": returning(BO, OPTED_OUT)}, "opted-out"),
        ({"answers": model_says(brand_risk={"high": 0.5}), "known": lookalike(0.7)}, "maybe-duplicate"),
        ({"answers": model_says(brand_risk={"high": 0.5}, owner="not_sales")}, "risk-doubt"),
        ({"answers": SPAM, "known": lookalike(0.99)}, "not-sales"),
        ({"known": lookalike(0.99)}, "duplicate"),
    ],
    ids=["block, review", "review, escalate", "escalate, reject", "reject, merge", "merge, assign"],
)
def test_the_action_is_the_first_that_applies(lead, rule):
    assert Router().send(**lead).rule == rule


@pytest.mark.parametrize(
    ("answers", "rule"),
    [
        (model_says(owner={"smb": 0.9}), "otherwise"),
        (model_says(owner={"smb": 0.90004}), "otherwise"),
        (model_says(owner={"smb": 0.9001}), "smb"),
        (model_says(contact_allowed={"yes": 0.8}), "smb"),
        (model_says(contact_allowed={"yes": 0.7999}), "contact-doubt"),
    ],
)
def test_above_and_below_are_strict_on_the_probability_as_it_is_logged(answers, rule):
    assert Router().send(answers).rule == rule


# Who gets it?


def test_a_rule_comes_before_a_merged_persons_owner_who_comes_before_a_threshold():
    router = Router(edited("when: {person_owner: present}", "when: {title: nobody}"))
    assert router.send(known=lookalike(0.99, DANA), country="SE").team == "nordics"
    assert router.send(known=lookalike(0.99, DANA)).owner == DANA
    assert router.send(known=lookalike(0.99)).owner == ADA


def test_spam_takes_no_turn_from_a_team_that_a_rule_names():
    router = Router()
    assert outcome(router.send(SPAM, country="SE")) == ("reject", "not-sales")
    assert router.turns_taken == 0


def test_a_reject_threshold_does_not_beat_a_rule_that_names_an_owner():
    assert outcome(Router().send(SPAM, email="mira@brightmoor.example")) == ("assign", "known-account")


def test_a_held_lead_shows_its_owner_and_takes_no_turn():
    router = Router()
    assert router.send(RISKY, returning(BO)).owner == BO
    assert router.send(RISKY).owner is None
    assert router.turns_taken == 0


# Rules first


@pytest.mark.parametrize("fields", [{"country": "IR"}, {"message": "quality backlinks"}, {"do_not_contact": "yes"}])
def test_a_block_or_reject_on_the_leads_own_fields_skips_the_model(fields):
    router = Router()
    verdict = router.send(**fields)
    assert (router.facts.answers, verdict.stage) == (SKIPPED, "rules")


def test_an_exact_assign_does_not_skip_the_model():
    verdict = Router().send(model_says(contact_allowed="no"), email="mira@brightmoor.example")
    assert (verdict.action, verdict.opts_out) == ("block", "read")


def test_a_reject_below_a_rule_that_may_assign_does_not_skip_the_model():
    router = Router(with_row("rules", "{id: ours, when: {person_owner: present}, then: {assign: person_owner}}"))
    assert router.send(model_says(contact_allowed="no"), returning(BO), message="No guest post. Stop.").opts_out


# Doubt is never a yes


def test_when_the_model_fails_a_message_goes_to_review_even_at_a_named_account():
    verdict = Router().send(FAILED, email="mira@brightmoor.example")
    assert (*outcome(verdict), verdict.contact, verdict.owner) == ("review", "model-unavailable", "review", DANA)
    assert "contact_allowed" not in verdict.probabilities


def test_when_the_model_fails_exact_rules_still_apply():
    assert outcome(Router().send(FAILED, returning(BO, OPTED_OUT))) == ("block", "opted-out")
    assert outcome(Router().send(FAILED, country="SE", message=None)) == ("assign", "nordics")


def test_when_the_model_fails_neither_otherwise_nor_a_later_threshold_chooses_for_it():
    text = edited("{llm_required.yes: {above: 0.70}},    then: brief", "{email: present}, then: {assign: smb}")
    router = Router(edited("otherwise: escalate", "otherwise: {assign: smb}", text))
    assert outcome(router.send(FAILED, message=None)) == ("review", "model-unavailable")


def test_text_that_was_left_unread_is_never_a_yes():
    verdict = Router().send(replace(HARMLESS, partly_read=True))
    assert (*outcome(verdict), verdict.contact) == ("review", "unread-text", "review")
    assert "too long" in verdict.warnings[0]


def test_a_lead_that_skipped_the_model_does_not_go_ahead_unread_when_its_block_is_gone():
    router = Router()
    router.send(email="mira@brightmoor.example", country="CU")
    verdict = decide(router.facts, Router(edited("[CU, IR, KP]", "[IR, KP]")).policy)
    assert outcome(verdict) == ("review", "model-unavailable")


@pytest.mark.parametrize("answer", [None, {"yes": math.nan}])
def test_a_missing_answer_is_not_read_as_zero(answer):
    verdict = Router().send(model_says(contact_allowed=answer))
    assert (verdict.action, verdict.contact) == ("review", "review")


# Custom questions

PRODUCT = f"""{EXAMPLE}
questions:
  product: {{type: choice, ask: Which product, options: {{payroll: Paying staff, rota: Planning shifts}}}}
"""


def on_payroll(then, also=""):
    return Router(
        with_row("thresholds", f"{{id: pay, when: {{product.payroll: {{above: 0.9}}{also}}}, then: {then}}}", PRODUCT)
    )


def test_a_threshold_can_test_a_custom_question():
    router = on_payroll("{assign: partner}")
    assert router.send(model_says(product={"payroll": 0.95, "rota": 0.05})).team == "partner"
    assert router.send(model_says(product={"payroll": 0.05, "rota": 0.95})).team == "smb"


@pytest.mark.parametrize("then", ["{assign: partner}", "reject", "review", "block", "opt_out"])
def test_a_lead_that_depends_on_an_untrained_question_goes_to_review(then):
    verdict = on_payroll(then).send()
    assert verdict.reason == "Held for review: the model has no answer to product, which pay tests."
    assert verdict.opts_out is None


def test_an_untrained_reject_holds_a_lead_that_a_rule_gives_to_a_team():
    assert outcome(on_payroll("reject").send(country="SE")) == ("review", "pay")


def test_an_untrained_question_makes_a_duplicate_doubtful():
    verdict = on_payroll("merge", ", duplicate.yes: {above: 0.4}").send(known=lookalike(0.5))
    assert (verdict.action, verdict.merges, verdict.doubtful_duplicate) == ("review", False, True)


def test_an_untrained_question_holds_no_lead_that_does_not_depend_on_it():
    assert on_payroll("block", ", country: DE").send(country="FR").action == "assign"
    assert on_payroll("{assign: partner}").send(country="SE").team == "nordics"
    assert on_payroll("brief").send().action == "assign"


# The record


@pytest.mark.parametrize(
    ("lead", "reason"),
    [
        (
            {"answers": reading(seats(400)), "message": "We need 400 seats across five locations"},
            f"Assigned to {DANA} (strategic): asks for 400 seats; strategic is 0.97, above 0.90.",
        ),
        (
            {"answers": reading(seats(6)), "message": "There are six of us"},
            f"Assigned to {ADA} (smb): needs 6 seats; smb is 0.97, above 0.90.",
        ),
        ({"answers": reading(seats(1))}, f"Assigned to {ADA} (smb): needs 1 seat; smb is 0.97, above 0.90."),
        (
            {"answers": reading(employees(5000))},
            f"Assigned to {DANA} (strategic): has 5,000 employees; strategic is 0.97, above 0.90.",
        ),
        (
            {"answers": model_says(owner={"smb": 0.9012})},
            f"Assigned to {ADA} (smb): reads as a small buyer; smb is 0.9012, above 0.9.",
        ),
        ({"answers": SPAM}, "Rejected: is not a sales enquiry; not_sales is 1.00, above 0.95."),
        (
            {"answers": UNSURE},
            "Held for review: no rule or threshold chose an owner; the model's best guess is smb, at 0.60.",
        ),
        ({"email": "mira@rival.example"}, "Blocked: domain is rival.example, which is on blocked_domains."),
        ({"known": returning(MAX, OPTED_OUT)}, "Blocked: opted out on 2027-03-01 (form)."),
        ({"known": returning(BO)}, f"Merged with an earlier lead, for {BO} (smb): it has the same e-mail address."),
        (
            {"known": lookalike(0.7)},
            "Held for review: looks like an earlier lead (same surname); duplicate.yes is 0.70, above 0.60.",
        ),
    ],
)
def test_the_reason_is_in_a_salespersons_words(lead, reason):
    assert Router().send(**lead).reason == reason


def test_the_trace_shows_each_row_with_the_value_that_it_saw():
    router = Router()
    trace = msgspec.to_builtins(router.send(reading(seats(400))).trace)
    assert [step["rule"] for step in trace] == [row.id for row in (*router.policy.rules, *router.policy.thresholds)]
    assert {"rule": "blocked-domain", "matched": False} in trace
    assert {"rule": "strategic", "matched": True, "value": 0.97, "above": 0.9} in trace


chance = st.sampled_from([0.0, 0.3, 0.5, 0.8, 0.9, 0.96, 1.0])
any_answers = st.builds(
    lambda owner, p, no, high: model_says(
        owner={owner: p}, contact_allowed={"yes": 1 - no, "no": no}, brand_risk={"high": high}
    ),
    st.sampled_from(["smb", "strategic", "not_sales"]),
    chance,
    st.just(0.0) | chance,
    st.just(0.0) | chance,
)
any_known = st.sampled_from(
    [STRANGER, returning(), returning(BO), returning(MAX), returning(BO, OPTED_OUT), lookalike(0.99, BO, OPTED_OUT)]
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.just(FAILED) | any_answers, any_known, st.sampled_from([None, "SE", "DE", "KP"]))
def test_whatever_the_model_says_rules_have_the_last_word_and_the_stored_facts_replay(answers, known, country):
    router = Router()
    verdict = router.send(answers, known, country=country)
    person = known.candidate.person if known.candidate else known.person
    if country == "KP" or (person and person.consent):
        assert (verdict.action, verdict.contact) == ("block", "no")
    if verdict.goes_ahead:
        assert verdict.owner not in (None, MAX)
        assert verdict.probabilities["contact_allowed"]["yes"] >= 0.8
    else:
        assert router.turns_taken == 0
    stored = msgspec.json.decode(msgspec.json.encode(router.facts), type=Facts)
    assert decide(stored, router.policy) == decide(router.facts, router.policy)
