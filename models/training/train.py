"""From labelled leads to a calibrated model."""

from collections.abc import Callable
from random import Random

import torch
from msgspec.structs import replace

from models.labels import Example
from models.local.bundle import Bundle, Manifest
from models.local.cache import base_folder
from models.local.engines import best_engine
from models.local.model import LocalModel
from models.local.network import Network
from models.local.text import TextEncoder
from models.training.calibration import calibrate
from models.training.fit import fit
from models.training.new_heads import start_head
from models.training.plan import Plan
from pipeline.answers import likeliest
from pipeline.questions import BUILT_IN, Question

MANY_EXAMPLES = 2000
BOLD_RATE, CAREFUL_RATE = 1e-3, 4e-4


def train(
    plan: Plan, start: LocalModel | None, epochs: int, say: Callable[[str], None], progress: Callable[[int, int], None]
) -> LocalModel:
    """Continues from `start`, or with None from the bare encoder."""
    torch.manual_seed(0)
    earlier = start.bundle.manifest if start else Manifest(questions={})
    manifest = replace(earlier, questions=plan.questions)
    base = base_folder(manifest)
    text = start.text if start else TextEncoder(base / "tokenizer.json")
    network = Network(manifest, base, start.bundle.weights if start else None)
    for name, options in manifest.questions.items():
        if name not in BUILT_IN and earlier.questions.get(name) != options:
            start_head(network, text, name, options, plan.train)
    if start:
        plan = replace(plan, train=_with_earlier_answers(plan.train, start, manifest))

    random = Random(0)
    rate = BOLD_RATE if len(plan.train) >= MANY_EXAMPLES or not start else CAREFUL_RATE
    fit(network, manifest.heads, text, [plan.epoch(random) for _ in range(epochs)], rate, progress)

    uncalibrated = Bundle(manifest, network.trained_weights())
    engine = best_engine(uncalibrated, say)
    say("Calibrating on the held-out leads")
    calibrated = calibrate(LocalModel(uncalibrated, engine, text), plan.calibration)
    return LocalModel(Bundle(calibrated, uncalibrated.weights), engine, text)


def _with_earlier_answers(examples: list[Example], start: LocalModel, manifest: Manifest) -> list[Example]:
    """Starter examples cannot keep up a custom question that these labels leave out, so its own answers do."""
    labelled = {question for example in examples for question in example.labels}
    kept = {
        name: Question(name, "choice", "", dict.fromkeys(options, ""))
        for name, options in manifest.questions.items()
        if name not in BUILT_IN and name not in labelled
    }
    if not kept:
        return examples
    answered = ((example, start.read(example.lead, kept).given) for example in examples)
    return [
        replace(example, labels=example.labels | {name: likeliest(p) for name, p in given.items()})
        for example, given in answered
    ]
