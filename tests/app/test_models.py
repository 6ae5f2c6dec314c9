"""Measuring, training and switching models from the command line."""

import json
import re
from itertools import product

import pytest

from models.labels import read_example
from models.local.bundle import STARTER
from models.matching.pairs import starter_pairs
from models.training.plan import plan
from models.training.starter import starter_examples
from pipeline.policy import parse_policy
from pipeline.sizing import Sizes
from tests.running import EXAMPLE_POLICY, ROOT, eventually

QUESTION = """questions:
  product:
    type: choice
    ask: Which product is it about?
    options: {payroll: Paying staff, helpdesk: Answering customers}
thresholds:
  - {id: payroll, when: {product.payroll: {above: 0.7}}, then: {assign: partner}}
"""
TOPICS = {
    "payroll": ["payroll", "payslips", "paying salaries", "wage runs", "salary tax", "monthly pay"],
    "helpdesk": [
        "a help desk",
        "support tickets",
        "customer chat",
        "a ticket queue",
        "answering customers",
        "live chat",
    ],
}
ASKS = [
    "We need software for {}.",
    "Price for {}?",
    "Can I see a demo of {}?",
    "Looking for a tool for {}.",
    "Trial {}",
]
PRODUCT_LABELS = [(ask.format(topic), name) for name, topics in TOPICS.items() for topic, ask in product(topics, ASKS)]


def write(path, text):
    path.write_text(text)
    return path


def export_here(bundle, base, scratch):
    """The starter model goes through the child process. Here that would only import torch a second time."""
    from models.local.export import export

    export(bundle, base, scratch / "onnx")
    return scratch / "onnx"


def stored_version(result):
    assert result.status == 0, result.err
    return re.search(r"Stored as (\w+)", result.out)[1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:::torch", "ignore:::transformers")
def test_a_custom_question_is_answered_once_trained_activated_and_until_rolled_back(
    leadgate, starter, tmp_path, monkeypatch
):
    def send(number):
        return leadgate.send(email=f"pat@firm{number}.example", message="We want to run our payroll with your tool.")

    def serving(version):
        eventually(lambda: leadgate.get("/readyz")["model_version"] == version)

    leadgate.edit_policy("\nthresholds:\n", f"\n{QUESTION}")
    assert 'not trained on the question "product"' in leadgate.run("policy", "check").err
    assert (send(1).action, send(2).rule) == ("review", "payroll")

    # Smaller than in life, so that the test takes seconds.
    monkeypatch.setattr("models.training.plan.MOST_REPLAYED", 48)
    monkeypatch.setattr("models.training.plan.starter_examples", lambda: starter_examples()[::8])
    monkeypatch.setattr("models.local.cache._export", export_here)
    rows = "".join(f"{message};{label.title()}\n" for message, label in PRODUCT_LABELS)
    trained = leadgate.run("model", "train", write(tmp_path / "labels.csv", f"Message;Product\n{rows}"), "--epochs", 3)
    version = stored_version(trained)
    assert re.search(r"product +\d+ +untrained +\d+\.\d%", trained.out)
    before, after = map(float, re.search(r"owner +\d+ +([\d.]+)% +([\d.]+)%", trained.out).groups())
    assert after > before - 5
    assert send(3).model_version == starter.bundle.version

    assert leadgate.run("model", "activate", version).status == 0
    serving(version)
    assert (send(4).action, send(5).rule, send(6).model_version) == ("assign", "payroll", version)
    assert re.search(f"active +{version}", leadgate.run("model", "list").out)

    assert leadgate.run("model", "rollback").status == 0
    serving(starter.bundle.version)
    assert "none came before it" in leadgate.run("model", "rollback").err


def test_a_question_with_an_option_that_has_too_few_examples_stays_untrained(starter):
    questions = parse_policy(EXAMPLE_POLICY.replace("\nthresholds:\n", f"\n{QUESTION}"), "policy.yaml", str).questions
    rows = [{"message": message, "product": label} for message, label in PRODUCT_LABELS[:32]]
    planned = plan([read_example(row, questions, Sizes()) for row in rows], questions, starter.bundle.manifest)
    assert "product" not in planned.questions
    assert "product stays untrained: it needs 5 training examples of helpdesk" in planned.notes[0]


def test_variations_of_one_lead_stay_on_one_side_of_the_split(starter):
    planned = plan(starter_examples(), parse_policy(EXAMPLE_POLICY, "policy.yaml", str).questions, None)
    assert planned.held_out
    assert {e.group for e in planned.train}.isdisjoint(e.group for e in planned.held_out)


def test_eval_writes_a_table_json_and_a_page(leadgate, tmp_path):
    file = write(
        tmp_path / "labels.csv", "message,owner,Contact Allowed\nWe need 400 seats,strategic,\nUnsubscribe me,,no\n"
    )
    report = json.loads(leadgate.run("model", "eval", file, "--json", "--html", tmp_path / "report.html").out)
    scored = {question["question"]: question["accuracy"] for question in report["questions"]}
    assert (scored["owner"]["count"], scored["owner"]["total"], scored["contact_allowed"]["count"]) == (1, 1, 1)
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert "strategic" in leadgate.run("model", "eval", file).out


@pytest.mark.parametrize(
    ("command", "text", "error"),
    [
        (
            "eval",
            "message,owner\nHello,stratgic\n",
            'row 2: "stratgic" is no answer to owner. Did you mean "strategic"?',
        ),
        ("eval", "message,team\nHello,smb\n", "No row has a label"),
        ("eval", "words,owner\nHello,smb\n", "No row has a message"),
        ("eval", '{"lead": {"message": "Hi"}, "labels": {"mood": "calm"}}\n', '"mood" is no question of the policy'),
        ("train", "message,owner\nHello,smb\n", "Only 1 leads have a label"),
    ],
)
def test_labels_that_cannot_be_used_are_refused_with_the_cause(leadgate, tmp_path, command, text, error):
    result = leadgate.run("model", command, write(tmp_path / "labels.txt", text))
    assert (result.status, error in result.err) == (1, True), result.err


def test_the_matcher_is_scored_and_fitted_on_pairs_and_its_weights_travel_with_the_model(leadgate):
    pairs = ROOT / "models/matching/pairs.jsonl"
    report = json.loads(leadgate.run("model", "eval", pairs, "--json").out)
    assert report["duplicates"]["pairs"] + report["different"]["pairs"] == len(starter_pairs())

    before = leadgate.services.models.matcher
    version = stored_version(leadgate.run("model", "train", pairs))
    leadgate.run("model", "activate", version)
    eventually(lambda: leadgate.get("/readyz")["model_version"] == version)
    assert leadgate.services.models.matcher != before


def test_a_version_or_folder_that_is_no_model_is_refused(leadgate, tmp_path):
    assert 'There is no model "nope"' in leadgate.run("model", "activate", "nope").err
    write(tmp_path / "manifest.json", (STARTER / "manifest.json").read_text()[:40])
    assert "is no model that this Leadgate can read" in leadgate.run("model", "activate", tmp_path).err
