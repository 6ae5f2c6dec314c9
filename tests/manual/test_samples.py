"""The real readers take every YAML and JSON sample in the manual."""

import json
import re
from typing import get_args

from ruamel.yaml import YAML

from app.audit.decision import Decision
from app.config import Config, read_config
from app.sinks.vendors import SinkSettings
from app.sources.vendors import SourceSettings
from models.labels import read_example
from models.matching import read_pairs
from models.remote import DeciderSettings, LlmSettings
from pipeline.lead import Lead
from pipeline.policy.examples import parse_examples
from pipeline.policy.fields import FIELDS
from pipeline.policy.parsing import SECTIONS
from pipeline.questions import BUILT_IN
from pipeline.sizing import Sizes
from pipeline.verdict import BuiltIn
from tests.manual.pages import MANUAL, PAGES, each_page
from tests.pipeline.deciding import policy_of
from tests.running import EXAMPLE_POLICY, ROOT
from tests.senders import STANDARD_SECRET

POLICY, API = (PAGES[ROOT / "docs" / name] for name in ("policy.md", "api.md"))


def sections(text):
    return {section.partition(":")[0]: section for section in re.split(r"(?m)^(?=\w)", text) if section}


def policy_with(sample):
    """A sample stands in place of its sections in the first whole policy, and may name any of the usual teams."""
    whole = sections(POLICY.blocks("yaml")[0]) | {"teams": sections(EXAMPLE_POLICY)["teams"]} | sections(sample)
    return policy_of("".join(whole.values()), **{"lists/rivals.txt": "rival.example"})


def config_with(sample, folder, monkeypatch):
    for variable in re.findall(r"\$\{(\w+)\}", sample):
        values = {"URL": f"https://a.example/{STANDARD_SECRET}", "ACCOUNT": "a1"}
        monkeypatch.setenv(variable, values.get(variable.rpartition("_")[2], STANDARD_SECRET))
    (folder / "config.yaml").write_text("".join(({"version": "version: 1\n"} | sections(sample)).values()))
    return read_config(folder / "config.yaml")


@each_page(lambda page: page.blocks("yaml"))
def test_every_yaml_sample_loads_and_a_config_prints_no_secret(page, tmp_path, monkeypatch):
    for sample in page.blocks("yaml"):
        keys = YAML().load(sample).keys()
        if keys & set(Config.__struct_fields__):
            assert STANDARD_SECRET not in repr(config_with(sample, tmp_path, monkeypatch))
        elif "tests" in keys:
            assert parse_examples(sample, page.path.name)
        elif "scrape_configs" not in keys:  # That one is Prometheus's.
            assert policy_with(sample).rules


@each_page(lambda page: page.blocks("json"))
def test_every_json_sample_has_the_real_fields(page, shared_leadgate):
    for text in page.blocks("json"):
        match sample := json.loads(text.replace(", ...}", "}")):
            case {"labels": _}:
                assert read_example(sample, BUILT_IN, Sizes()).labels == sample["labels"]
            case {"same": _}:
                assert read_pairs([sample])
            case {"detail": _}:
                assert shared_leadgate.http.post("/v1/leads", json={"email": 5}).json() == sample
            case {"type": "lead.decided", "data": {"lead": lead, **decision}}:
                assert lead.keys() <= set(Lead.__struct_fields__)
                assert decision.keys() <= set(Decision.__struct_fields__)
            case _:
                assert sample.keys() <= set(Decision.__struct_fields__), "This is no kind of sample that is known."


def test_every_key_field_question_and_built_in_rule_of_a_policy_is_named():
    assert [name for name in (*SECTIONS, *FIELDS, *BUILT_IN, *BuiltIn) if name not in POLICY.spans] == []


def test_every_field_of_a_decision_is_named():
    assert [name for name in Decision.__struct_fields__ if name not in API.spans] == []


def test_every_type_and_key_of_the_config_file_is_named():
    kinds = [kind for union in (SourceSettings, SinkSettings, DeciderSettings, LlmSettings) for kind in get_args(union)]
    names = {name for kind in kinds for name in (kind.__struct_config__.tag, *kind.__struct_fields__)}
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
