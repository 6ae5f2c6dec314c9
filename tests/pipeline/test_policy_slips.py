"""Policies that are valid but can hardly be meant, and the schema that helps editors."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from pipeline.policy.fields import FIELDS
from pipeline.policy.parsing import SECTIONS
from pipeline.policy.slips import slips
from pipeline.questions import BUILT_IN, DUPLICATE
from tests.pipeline.deciding import EXAMPLE, edited, policy_of, with_row

POLICIES = Path(__file__).parents[2] / "policies"
SCHEMA = json.loads((POLICIES / "policy.schema.json").read_text())


def problems(text):
    return [slip.problem for slip in slips(policy_of(text))]


def test_the_example_policy_has_no_slip():
    assert problems(EXAMPLE) == []


@pytest.mark.parametrize(
    ("section", "row", "said"),
    [
        ("thresholds", "{owner.smb: {above: 1}}, then: review", '"new" can never match'),
        ("thresholds", "{owner.smb: {below: 0}}, then: review", '"new" can never match'),
        ("thresholds", "{owner.smb: {above: 0.6}, owner.partner: {above: 0.5}}, then: review", "add up to 1"),
        ("rules", "{title: []}, then: review", "its list is empty"),
        ("rules", "{title: CEO}, then: {assign: max@seller.example}", "max@seller.example is under departed"),
        ("thresholds", "{owner.smb: {above: 0.8}}, then: {assign: partner}", '"smb" can never decide, since "new"'),
        ("thresholds", "{duplicate.yes: {above: 0.5}}, then: review", '"duplicate" can never decide, since "new"'),
        ("rules", "{country: [SE, NO, DK, FI, IS]}, then: block", '"nordics" can never decide, since "new"'),
        ("rules", "{country: present}, then: {assign: smb}", '"nordics" can never decide, since "new"'),
    ],
)
def test_a_row_that_is_in_vain_is_named(section, row, said):
    assert said in problems(with_row(section, f"{{id: new, when: {row}}}"))[0]


@pytest.mark.parametrize(
    ("section", "row"),
    [
        ("thresholds", "{owner.smb: {above: 0.95}}, then: {assign: partner}"),
        ("thresholds", "{owner.smb: {above: 0.8}, country: SE}, then: review"),
        ("thresholds", "{owner.smb: {above: 0.4}, owner.partner: {above: 0.4}}, then: review"),
        ("rules", "{country: [SE, NO]}, then: {assign: smb}"),
        ("rules", "{country: present}, then: {assign: person_owner}"),
        ("rules", "{country: {not_in: [US]}}, then: review"),
    ],
)
def test_a_row_that_leaves_leads_to_later_ones_is_no_slip(section, row):
    assert problems(with_row(section, f"{{id: new, when: {row}}}")) == []


@pytest.mark.parametrize("members", ["[]", "[max@seller.example]", "[{email: gus@seller.example, weight: 0}]"])
def test_a_team_with_nobody_to_take_a_lead_is_named(members):
    [problem] = problems(edited("[gus@seller.example]", members))
    assert problem.startswith('the team "partner"')
    assert "go to qualifying" in problem


def schema_faults(text):
    return list(Draft7Validator(SCHEMA).iter_errors(YAML(typ="safe", pure=True).load(text)))


def test_the_schema_fits_the_shipped_policies_and_finds_98_for_a_probability():
    assert schema_faults(EXAMPLE) == schema_faults((POLICIES / "default.yaml").read_text()) == []
    assert [fault.instance for fault in schema_faults(edited("above: 0.98", "above: 98"))] == [98]


def test_the_schema_offers_every_key_field_and_answer():
    answers = {f"{q.name}.{option}" for q in (*BUILT_IN.values(), DUPLICATE) for option in q.options}
    assert SCHEMA["properties"].keys() == {"version", *SECTIONS}
    assert SCHEMA["definitions"]["conditions"]["properties"].keys() == {*FIELDS, *answers}
