"""The starter model, through the engine that serves it."""

import asyncio
import json
import subprocess
import sys

import pytest

from models.evaluation import evaluate
from models.labels import read_example
from models.local.cache import ModelUnavailableError, base_folder
from models.local.engines import TorchEngine
from models.local.model import LocalModel
from models.local.text import MAX_WINDOWS
from models.training.starter import starter_examples
from pipeline.lead import Lead
from pipeline.policy import parse_policy
from pipeline.questions import BUILT_IN, Question
from pipeline.sizing import SEGMENTS, Border, Sizes
from tests.running import EXAMPLE_POLICY, ROOT, SHARED, needs_shared

MEETING_NOTES = (
    "The working group went through the rollout plan and the training schedule for each office. "
    "Finance wants the reports grouped by region, and operations asked how approvals would work on a phone. "
    "We agreed to collect the remaining requirements from the warehouse and share them at the next meeting. "
)
FOUR_HUNDRED = Lead(message="We need 400 seats across five locations")


def answers(model, lead, sizes=None):
    return model.read(lead, BUILT_IN).probabilities(sizes or Sizes())


def likeliest(answer):
    return max(answer, key=answer.get)


def test_every_option_of_every_question_gets_a_probability(starter):
    given = answers(starter, FOUR_HUNDRED)
    assert {name: list(answer) for name, answer in given.items()} == {n: list(q.options) for n, q in BUILT_IN.items()}
    assert [sum(answer.values()) for answer in given.values()] == pytest.approx([1] * len(BUILT_IN), abs=0.001)


@pytest.mark.parametrize(
    ("sizes", "segment"),
    [
        (Sizes(), "strategic"),
        (Sizes(strategic=Border(500, 1000)), "mid_market"),
        (Sizes(Border(401, 500), Border(2000, 5000)), "smb"),
    ],
)
def test_sizes_move_400_seats_with_no_retraining(starter, sizes, segment):
    assert answers(starter, FOUR_HUNDRED, sizes)["owner"][segment] > 0.9


@pytest.mark.parametrize(
    ("lead", "segment"),
    [
        (Lead(message="We have 9,000 customers and need 12 licences"), "smb"),
        (Lead(message="A pilot for 10 users, please", employees=5000), "strategic"),
        (Lead(message="Our firm has 300 employees. What would it cost?"), "mid_market"),
        (Lead(message="We have 4 branches with 20 users each. Please send a quote."), "mid_market"),
        (Lead(message="We need 30 seats for sales and 40 for support"), "mid_market"),
        (Lead(message="Wir brauchen dreihundert Lizenzen"), "strategic"),
        (Lead(company="Alder Tools", employees=20), "smb"),
        (Lead(), "unsized"),
    ],
)
def test_the_role_of_a_number_decides_the_segment(starter, lead, segment):
    assert likeliest(answers(starter, lead)["owner"]) == segment


def test_the_name_and_the_address_are_never_read(starter):
    named = Lead(name="Mira Holt", email="mira@alder.example", phone="+4685550100", message=FOUR_HUNDRED.message)
    assert starter.text.encode(named) == starter.text.encode(FOUR_HUNDRED)


def test_a_lead_gets_the_same_probabilities_alone_and_among_others(starter):
    leads = [example.lead for example in starter_examples()[::900]]

    async def together():
        return await asyncio.gather(*(starter.answer(lead, BUILT_IN) for lead in leads))

    assert asyncio.run(together()) == [starter.read(lead, BUILT_IN) for lead in leads]


@pytest.mark.parametrize(
    "ending", ["Please do not contact me again.", "Finally, delete my data.", "Bitte schreiben Sie mir nicht mehr."]
)
def test_an_opt_out_at_the_very_end_of_3000_words_is_found(starter, ending):
    message = MEETING_NOTES * 62 + ending
    assert len(message.split()) > 3000
    read = starter.read(Lead(message=message), BUILT_IN)
    assert not read.partly_read
    assert read.given["contact_allowed"]["yes"] < 0.5


def test_a_long_harmless_message_raises_no_alarm(starter):
    given = answers(starter, Lead(message="We would like a quote for 300 seats. " + MEETING_NOTES * 8))
    assert (likeliest(given["contact_allowed"]), likeliest(given["brand_risk"])) == ("yes", "low")
    assert likeliest(given["owner"]) == "strategic"


@pytest.mark.parametrize(
    "message", [MEETING_NOTES * 3000, "7 " * 19_000, "字" * 500_000], ids=["prose", "numbers", "han"]
)
def test_the_work_for_any_message_is_bounded_and_the_rest_is_flagged(starter, message):
    windows, partly_read = starter.text.encode(Lead(message=message))
    assert len(windows) <= MAX_WINDOWS
    assert partly_read


@pytest.mark.parametrize(
    "message",
    [
        "qwpo zmxn vbvb ghgh",
        "The heron stood in the shallows until the light went.",
        "def add(a, b): return a + b",
        "Simmer the lentils for 25 minutes and serve 4 people.",
        "🐙🐙🐙",
    ],
)
def test_text_unlike_any_lead_is_never_confidently_assigned(starter, message):
    owner = answers(starter, Lead(message=message))["owner"]
    assert max(owner[option] for option in (*SEGMENTS, "partner")) < 0.9


def test_a_question_that_it_was_not_trained_on_is_left_unanswered(starter):
    product = Question("product", "choice", "Which?", {"payroll": "Pay", "rota": "Shifts"})
    assert "product" not in starter.read(FOUR_HUNDRED, {**BUILT_IN, "product": product}).given


def test_torch_which_serves_on_a_gpu_agrees_with_onnx(starter):
    in_torch = LocalModel(starter.bundle, TorchEngine(starter.bundle, "cpu"), starter.text)
    for question, answer in answers(starter, FOUR_HUNDRED).items():
        assert answers(in_torch, FOUR_HUNDRED)[question] == pytest.approx(answer, abs=0.05)


def test_once_cached_it_serves_without_torch_or_the_hub(starter):
    script = """
import sys
import app.cli.main, app.http.application
from models.local.bundle import Bundle
from models.local.engines import OnnxEngine
OnnxEngine(Bundle.read(), sys.exit)
print(sorted({"torch", "transformers", "huggingface_hub"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "[]\n"


def test_a_chosen_base_folder_that_lacks_files_is_named(starter, tmp_path, monkeypatch):
    monkeypatch.setenv("LEADGATE_BASE_MODEL", str(tmp_path))
    with pytest.raises(ModelUnavailableError, match=r"lacks config\.json, model\.safetensors, tokenizer\.json"):
        base_folder(starter.bundle.manifest)


@needs_shared
def test_the_shipped_model_is_no_worse_on_the_test_leads_than_its_card_says(starter):
    lines = (SHARED / "data/leads/test.jsonl").read_bytes().splitlines()
    examples = [read_example(json.loads(line), BUILT_IN, Sizes()) for line in lines]
    report = asyncio.run(evaluate(starter, examples, parse_policy(EXAMPLE_POLICY, "policy.yaml", str)))
    assert report.failed == 0
    assert report.questions[0].accuracy.value >= 0.94
