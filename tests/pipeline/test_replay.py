"""What a draft of the policy would have made of a decision."""

import pytest

from pipeline.answers import SKIPPED
from pipeline.decide import decide
from pipeline.facts import Facts
from pipeline.normalising import normalise
from pipeline.replay import Logged, replayed
from tests.pipeline.deciding import EXAMPLE, HARMLESS, MIRA, MONDAY, STRANGER, edited, model_says, policy_of


def change(draft, answers=HARMLESS, own=EXAMPLE, turn=None, **fields):
    facts = Facts(normalise(MIRA | fields), "api", MONDAY, STRANGER, answers)
    verdict = decide(facts, policy_of(own))
    logged = {field: getattr(verdict, field) for field in Logged.__struct_fields__} | (turn or {})
    return replayed(facts, Logged(**logged), policy_of(own), policy_of(draft))


@pytest.mark.parametrize(
    "turn",
    [
        {"owner": "bo@seller.example"},
        {"team": "qualifying", "owner": "lee@seller.example"},
        {"action": "review", "rule": "nobody-available"},
    ],
)
def test_how_the_turn_went_is_no_change(turn):
    assert change(EXAMPLE, turn=turn) is None


def test_a_renamed_row_is_no_change():
    assert change(edited("id: smb,", "id: small,")) is None


def test_a_laxer_threshold_makes_a_lead_contactable():
    found = change(edited("below: 0.80", "below: 0.50"), model_says(contact_allowed={"yes": 0.7, "review": 0.3}))
    assert (str(found.before), str(found.after)) == ("review (contact: review)", "assign to smb")
    assert found.becomes_contactable


def test_a_named_owner_who_gives_way_to_their_team_is_a_change():
    found = change(EXAMPLE, own=edited("{assign: smb}", "{assign: ada@seller.example}"))
    assert (str(found.before), str(found.after)) == ("assign to ada@seller.example", "assign to smb")


def test_a_lead_that_skipped_the_model_needs_it_once_its_block_is_gone():
    found = change(edited(", rival.example]", "]"), SKIPPED, email="rex@rival.example")
    assert (found.before.action, found.after, found.becomes_contactable) == ("block", None, False)
