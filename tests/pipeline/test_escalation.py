"""What `decide()` makes of an LLM being there, and of its picks."""

from datetime import UTC, datetime

import pytest

from pipeline.answers import Answers
from pipeline.decide import decide
from pipeline.facts import Facts, Known
from pipeline.lead import Lead
from pipeline.policy import PolicyError, parse_policy
from pipeline.questions import BUILT_IN
from tests.running import EXAMPLE_POLICY

POLICY = parse_policy(EXAMPLE_POLICY, "policy.yaml", str)
PLAIN = {
    "owner": {"smb": 1.0},
    "contact_allowed": {"yes": 1.0},
    "brand_risk": {"low": 1.0},
    "llm_required": {"no": 1.0},
    "priority": {"normal": 1.0},
}
TORN = {"smb": 0.5, "partner": 0.5}
RISKY = {"low": 0.5, "high": 0.5}


def verdict(picks=None, **answers):
    given = {name: dict.fromkeys(BUILT_IN[name].options, 0.0) | p for name, p in (PLAIN | answers).items()}
    lead = Lead(email="ren@solace.example", message="Hello")
    llm = {"has_llm": True, "escalation_is_over": picks is not None, "picks": picks or {}}
    return decide(Facts(lead, "api", datetime(2027, 1, 4, tzinfo=UTC), Known(), Answers(given=given), **llm), POLICY)


@pytest.mark.parametrize(
    ("answers", "doubts"),
    [
        ({"owner": TORN}, ("owner",)),
        ({"brand_risk": RISKY}, ("brand_risk",)),
        ({"owner": TORN, "brand_risk": RISKY}, ("brand_risk", "owner")),
    ],
)
def test_only_the_answers_in_doubt_are_put_to_the_llm(answers, doubts):
    assert (verdict(**answers).action, verdict(**answers).doubts) == ("escalate", doubts)


def test_a_lead_that_is_held_for_review_is_not_escalated():
    held = verdict(owner=TORN, contact_allowed={"yes": 0.5, "review": 0.5})
    assert (held.action, held.doubts) == ("review", ())


def test_a_pick_settles_doubt_and_is_not_logged_as_a_probability():
    settled = verdict({"owner": "partner"}, owner=TORN)
    assert (settled.action, settled.team, settled.probabilities["owner"]["partner"]) == ("assign", "partner", 0.5)
    assert [(step.value, step.entry) for step in settled.trace if step.rule == "partner"] == [(None, "partner")]


def test_a_second_escalation_is_a_review():
    assert verdict({}, owner=TORN).action == "review"
    assert verdict({"owner": "smb"}, owner=TORN, brand_risk=RISKY).action == "review"


def test_a_pick_lifts_no_block_and_no_review():
    assert verdict({"brand_risk": "low"}, brand_risk={"low": 0.1, "high": 0.9}).rule == "high-risk"
    assert verdict({"contact_allowed": "yes"}, contact_allowed={"no": 1.0}).action == "block"


def test_a_pick_can_make_the_outcome_stricter():
    assert verdict({"brand_risk": "high"}, brand_risk=RISKY).rule == "high-risk"


def test_a_policy_that_names_an_unknown_decider_is_refused():
    with pytest.raises(PolicyError, match=r'policy.yaml:2: shadow: "cleff" is no decider.*Did you mean "clef"'):
        parse_policy("version: 1\nshadow: cleff", "policy.yaml", str, ["clef"])
