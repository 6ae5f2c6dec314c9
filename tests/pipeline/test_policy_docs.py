"""The policy reference says what is so."""

import re

import pytest

from pipeline.policy.fields import FIELDS
from pipeline.policy.parsing import SECTIONS
from pipeline.questions import BUILT_IN
from pipeline.verdict import BuiltIn
from tests.pipeline.deciding import policy_of
from tests.running import ROOT

REFERENCE = (ROOT / "docs" / "policy.md").read_text()
FIRST, *LATER = re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL)


def sections(text):
    return {section.partition(":")[0]: section for section in re.split(r"(?m)^(?=\w)", text) if section}


@pytest.mark.parametrize("example", [FIRST, *LATER], ids=lambda example: example.partition(":")[0])
def test_each_example_is_valid_in_place_of_its_sections_in_the_first(example):
    text = "".join((sections(FIRST) | sections(example)).values())
    assert policy_of(text, **{"lists/rivals.txt": "rival.example"}).rules


def test_every_key_field_question_and_built_in_rule_is_named():
    assert [name for name in (*SECTIONS, *FIELDS, *BUILT_IN, *BuiltIn) if f"`{name}`" not in REFERENCE] == []
