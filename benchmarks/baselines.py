"""Leadgate's served model beside three other ways to answer the same questions, on the same leads.

    python benchmarks/baselines.py TEST.jsonl [--zero-shot-leads 30]

Everything runs on one thread and one lead at a time, with no padding.
"""

import json
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import click
import torch
from msgspec.structs import replace
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from transformers import pipeline

from app.cli.terminal import print_table
from models.labels import Example, read_example
from models.local.bundle import Bundle
from models.local.cache import base_folder
from models.local.engines import OnnxEngine, TorchEngine
from models.local.model import LocalModel
from models.local.network import load_encoder
from models.training.starter import starter_examples
from pipeline.lead import Lead
from pipeline.questions import BUILT_IN
from pipeline.sizing import Sizes

Picker = Callable[[Lead], dict[str, str]]
"""The likeliest answer to each question."""

ZERO_SHOT = "facebook/bart-large-mnli"
# A model that has had no training is told where the segments start.
OWNERS_IN_WORDS = BUILT_IN["owner"].options | {
    "smb": "The sender wants to buy, for under 50 seats or under 100 employees.",
    "mid_market": "The sender wants to buy, for 50 to 249 seats or 100 to 999 employees.",
    "strategic": "The sender wants to buy, for 250 seats or more or 1,000 employees or more.",
}


@click.command(help=__doc__)
@click.argument("test", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--zero-shot-leads", default=30, help="It takes seconds for a lead, so it reads a random sample.")
def main(test: Path, zero_shot_leads: int) -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)
    examples = [read_example(json.loads(line), BUILT_IN, Sizes()) for line in test.read_bytes().splitlines()]
    sample = Random(0).sample(examples, zero_shot_leads)

    bundle = Bundle.read()
    served = LocalModel(bundle, OnnxEngine(bundle, print))
    every_layer = replace(bundle.manifest, exits=tuple(replace(stop, sure_at={}) for stop in bundle.manifest.exits))
    whole = Bundle(every_layer, bundle.weights)
    pickers = {
        "Leadgate, as served": likeliest(served),
        "int8, every layer": likeliest(LocalModel(whole, served.engine, served.text)),
        "eager torch, every layer": likeliest(LocalModel(whole, TorchEngine(whole, "cpu"), served.text)),
        "TF-IDF, logistic regression": bag_of_words(starter_examples()),
    }
    rows = race(pickers, examples)
    if sample:
        rows += race({"zero-shot BART": zero_shot(), "Leadgate, on those leads": likeliest(served)}, sample)
    print_table(("", "leads", *BUILT_IN, "median ms"), rows, "Accuracy, and the time from a lead to its answers")
    forward_passes(served, examples)


def race(pickers: dict[str, Picker], examples: Sequence[Example]) -> list[tuple[object, ...]]:
    """They take turns in runs of 25 leads, so that a change in the machine's pace falls on all alike."""
    results: dict[str, list[tuple[float, dict[str, str]]]] = {name: [] for name in pickers}
    for start in range(0, len(examples), 25):
        for name, pick in pickers.items():
            for example in examples[start : start + 25]:
                started = time.perf_counter()
                picks = pick(example.lead)
                results[name].append((time.perf_counter() - started, picks))
    rows = []
    for name, runs in results.items():
        right = [
            statistics.mean(picks[q] == example.labels[q] for (_, picks), example in zip(runs, examples, strict=True))
            for q in BUILT_IN
        ]
        median = statistics.median(seconds for seconds, _ in runs)
        rows.append((name, len(runs), *(f"{share:.3f}" for share in right), f"{median * 1000:.1f}"))
    return rows


def forward_passes(served: LocalModel, examples: Sequence[Example]) -> None:
    """From token ids on: the bare base encoder, against ours with its heads and its choice of exit."""
    encoder = load_encoder(base_folder(served.bundle.manifest)).eval()
    eager, ours = [], []
    for start in range(0, len(examples), 25):
        run = [(example.lead, served.text.encode(example.lead).windows[0]) for example in examples[start : start + 25]]
        for _, window in run:
            ids, started = torch.tensor([window.ids]), time.perf_counter()
            with torch.inference_mode():
                encoder(ids)
            eager.append(time.perf_counter() - started)
        for lead, window in run:
            started = time.perf_counter()
            served.read_window(window, lead)
            ours.append(time.perf_counter() - started)
    theirs, own = statistics.median(eager), statistics.median(ours)
    print(
        f"Median forward pass: base encoder {theirs * 1000:.1f} ms, Leadgate {own * 1000:.1f} ms, {theirs / own:.1f}x"
    )


def likeliest(model: LocalModel) -> Picker:
    def pick(lead: Lead) -> dict[str, str]:
        answers = model.read(lead, BUILT_IN).probabilities(Sizes())
        return {question: max(answer, key=answer.__getitem__) for question, answer in answers.items()}

    return pick


def bag_of_words(train: list[Example]) -> Picker:
    """Trained on the same leads as the starter model, and told which segment the `employees` field falls in."""

    def words(lead: Lead) -> str:
        return f"{as_text(lead)} segment{Sizes().rank(lead.employees, 'employees') if lead.employees else 0}"

    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=3, sublinear_tf=True)
    features = vectoriser.fit_transform(words(example.lead) for example in train)
    models = {q: LogisticRegression(C=10, max_iter=300).fit(features, [e.labels[q] for e in train]) for q in BUILT_IN}

    def pick(lead: Lead) -> dict[str, str]:
        row = vectoriser.transform([words(lead)])
        return {question: str(model.predict(row)[0]) for question, model in models.items()}

    return pick


def zero_shot() -> Picker:
    classify = pipeline("zero-shot-classification", model=ZERO_SHOT, device="cpu")

    def pick(lead: Lead) -> dict[str, str]:
        picks = {}
        for name, question in BUILT_IN.items():
            options = {
                words: option for option, words in (OWNERS_IN_WORDS if name == "owner" else question.options).items()
            }
            picks[name] = options[classify(as_text(lead), list(options), hypothesis_template="{}")["labels"][0]]
        return picks

    return pick


def as_text(lead: Lead) -> str:
    employees = f"{lead.employees} employees" if lead.employees else None
    return ". ".join(filter(None, (lead.company, lead.title, employees, lead.message))) or "No message."


if __name__ == "__main__":
    main()
