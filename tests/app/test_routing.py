"""A lead's way from the webhook to the log, with the real model and the example policy."""

from collections import Counter

import pytest

from tests.running import Leadgate, at_once

QUESTIONS = ("duplicate", "owner", "contact_allowed", "brand_risk", "llm_required", "priority")


def nordic(company):
    """A lead that a rule sends to the rotation of Ivar, Jon and Kaja."""
    return {"email": f"{company}@{company}.example", "country": "SE", "message": "We need 5 seats. What is the price?"}


def post_once(leadgate, key, lead):
    return leadgate.http.post("/v1/leads", json=lead, headers={"Idempotency-Key": key})


def test_a_large_buyer_is_assigned_by_the_model_and_is_in_the_log_after_a_restart(leadgate):
    mira = leadgate.send(
        name="Mira Holt", email="mira@alder.example", message="We need 400 seats across five locations"
    )
    assert (mira.action, mira.stage, mira.team, mira.owner) == ("assign", "model", "strategic", "dana@seller.example")
    assert "asks for 400 seats" in mira.reason

    leadgate.restart()
    assert leadgate.decisions(email="mira@alder.example") == [mira]


def test_an_opt_out_blocks_the_same_person_later(leadgate):
    leadgate.send(name="Eva Lind", email="eva@home.example", message="Please stop writing to me.")
    later = leadgate.send(name="Eva Lind", email="Eva@Home.example", message="What do 20 seats cost?")
    assert (later.action, later.rule) == ("block", "opted-out")


def test_each_kind_of_lead_gets_the_outcome_that_the_example_policy_gives_it(leadgate):
    def outcome(email, message="We need 5 seats. What is the price?", **lead):
        decision = leadgate.send(email=email, message=message, **lead)
        return decision.action, decision.rule, decision.owner, decision.contact

    assert outcome("rex@Sales.Rival.example") == ("block", "blocked-domain", None, "no")
    assert outcome("nima@pars.example", country="Iran") == ("block", "embargo", None, "no")
    assert outcome("priya@brightmoor.example") == ("assign", "known-account", "dana@seller.example", "yes")
    assert outcome("sven@fjellby.example", country="NO") == ("assign", "nordics", "ivar@seller.example", "yes")
    assert outcome("tom@reyl.example") == ("assign", "smb", "ada@seller.example", "yes")
    assert outcome("Tom@Reyl.example") == ("merge", "exact-match", "ada@seller.example", "yes")
    assert outcome("eva@home.example", "please stop emailing me") == ("block", "asks-no-contact", None, "no")
    assert outcome("seo@ranker.example", "We sell quality backlinks.")[:3] == ("reject", "blocked-phrase", None)
    assert outcome(None)[:3] == ("reject", "unreachable", None)
    threat = "Your product lost our data. Refund us today or our lawyers will sue you."
    assert outcome("max@gore.example", threat)[:3] == ("review", "high-risk", None)


def test_a_decision_records_the_input_every_probability_each_row_and_both_versions(leadgate):
    lead = {"email": "Mira@Alder.example", "message": "We need 400 seats", "campaign": {"utm": ["spring"]}}
    decision, ready = leadgate.send(**lead), leadgate.get("/readyz")

    assert decision.input == lead
    assert set(decision.probabilities) == set(QUESTIONS)
    assert all(sum(answer.values()) == pytest.approx(1, abs=0.01) for answer in decision.probabilities.values())
    assert {"rule": "embargo", "matched": False} in decision.trace
    assert [step["rule"] for step in decision.trace if step["matched"]] == ["strategic"]
    assert (decision.policy_version, decision.model_version) == (ready["policy_version"], ready["model_version"])
    assert leadgate.get(f"/v1/decisions/{decision.id}") == vars(decision)


def test_a_block_on_the_leads_own_fields_skips_the_model(leadgate):
    rex = leadgate.send(email="rex@rival.example", message="We need 400 seats")
    assert (rex.action, rex.stage, rex.model_version) == ("block", "rules", None)


def test_fifty_simultaneous_posts_for_one_new_person_make_one_person_and_take_one_turn(leadgate):
    decisions = at_once(lambda _: leadgate.send(name="Sana Quill", **nordic("quill")), range(50))

    assert Counter(decision.action for decision in decisions) == {"assign": 1, "merge": 49}
    assert len({decision.person_id for decision in decisions}) == 1
    assert {decision.owner for decision in decisions} == {"ivar@seller.example"}
    assert leadgate.send(**nordic("next")).owner == "jon@seller.example"


def test_thirty_simultaneous_strangers_are_shared_equally_across_two_replicas(leadgate):
    with Leadgate(leadgate.settings.database_url, leadgate.folder) as replica:
        decisions = at_once(lambda n: (leadgate, replica)[n % 2].send(**nordic(f"firm{n}")), range(30))
    assert list(Counter(decision.owner for decision in decisions).values()) == [10, 10, 10]


def test_a_repeated_idempotency_key_gets_the_first_answer_whatever_the_order_of_fields(leadgate):
    lead = nordic("solace")
    first, again = post_once(leadgate, "a", lead), post_once(leadgate, "a", dict(reversed(lead.items())))

    assert again.json() == first.json()
    assert leadgate.count("decisions") == 1
    assert post_once(leadgate, "b", lead).json()["action"] == "merge"


def test_simultaneous_posts_with_one_idempotency_key_make_one_decision_and_take_one_turn(leadgate):
    answers = at_once(lambda _: post_once(leadgate, "a", nordic("solace")), range(20))

    assert {answer.status_code for answer in answers} == {200}
    assert len({answer.text for answer in answers}) == leadgate.count("decisions") == 1
    assert leadgate.send(**nordic("next")).owner == "jon@seller.example"


def test_an_idempotency_key_with_another_lead_is_a_conflict_even_at_the_same_instant(leadgate):
    answers = at_once(lambda n: post_once(leadgate, "a", nordic(f"firm{n}")), range(6))
    later = post_once(leadgate, "a", nordic("late"))

    assert Counter(answer.status_code for answer in answers) == {200: 1, 409: 5}
    assert (later.status_code, leadgate.count("decisions")) == (409, 1)
    assert "Idempotency-Key" in later.json()["detail"]


def test_a_retry_gets_its_first_answer_even_after_a_review(leadgate):
    first = post_once(leadgate, "a", nordic("solace")).json()
    leadgate.post(f"/v1/decisions/{first['id']}/review", action="reject")
    assert post_once(leadgate, "a", nordic("solace")).json() == first


def test_a_dry_run_stores_nothing_and_takes_no_turn(leadgate):
    before = leadgate.counts()
    tried = [
        leadgate.http.post("/v1/leads?dry_run=true", json=lead, headers={"Idempotency-Key": "a"}).json()
        for lead in (nordic("one"), nordic("two"), nordic("three") | {"consent": "withdrawn"})
    ]

    assert [decision["owner"] for decision in tried] == ["ivar@seller.example", "ivar@seller.example", None]
    assert leadgate.counts() == before
    assert post_once(leadgate, "a", nordic("three")).json()["owner"] == "ivar@seller.example"


def test_a_misspelt_dry_run_is_refused_but_a_senders_own_parameter_is_not(leadgate):
    for spelling in ("dryrun", "dry-run", "dryRun"):
        refused = leadgate.http.post(f"/v1/leads?{spelling}=true", json=nordic("one"))
        assert 'Did you mean "dry_run"?' in refused.json()["detail"]
    assert leadgate.count("decisions") == 0
    assert leadgate.http.post("/v1/leads?utm_source=fair", json=nordic("one")).status_code == 200
