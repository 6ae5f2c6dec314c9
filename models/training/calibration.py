"""Fits temperatures, and when to leave early, to the served engine's outputs on held-out examples."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from msgspec.structs import replace

from models.labels import Example
from models.local.bundle import IMPLIED, INTENT, ROLE, Exit, Manifest
from models.local.engines import Logits
from models.local.model import CORES, LocalModel
from models.local.reading import read_window, with_employees
from models.local.text import Window
from models.temperatures import cost
from pipeline.answers import Probabilities

TEMPERATURES = [round(1.07**step, 3) for step in range(-12, 20)]

EXIT_BARS = (0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995)
DRIFT = {"owner": 0.004, "contact_allowed": 0.002, "brand_risk": 0.003, "llm_required": 0.01, "priority": 0.03}
"""How far leaving at one exit may move a question's answers from the whole network's, averaged over all leads."""
CUSTOM_DRIFT = 0.003


class Run(NamedTuple):
    example: Example
    window: Window
    exits: list[Logits]


def calibrate(model: LocalModel, examples: list[Example]) -> Manifest:
    def run(example: Example) -> Run:
        window = model.text.encode(example.lead).windows[0]
        return Run(example, window, list(model.engine.exits(window.ids)))

    with ThreadPoolExecutor(CORES) as threads:
        return calibrated(model.bundle.manifest, list(threads.map(run, examples)))


def calibrated(manifest: Manifest, runs: list[Run]) -> Manifest:
    exits = [_with_temperatures(manifest, at, runs) for at in range(len(manifest.exits))]
    *early, last = ([_answers(manifest, at, stop, run) for run in runs] for at, stop in enumerate(exits))
    for at, answers in enumerate(early):
        bars = {question: _bar(question, answers, last) for question in manifest.questions}
        exits[at] = replace(exits[at], sure_at={question: bar for question, bar in bars.items() if bar})
    return replace(manifest, exits=tuple(exits))


def _with_temperatures(manifest: Manifest, at: int, runs: list[Run]) -> Exit:
    """Each head's temperature in turn is moved for as long as that makes the labels likelier."""
    stop = Exit(manifest.exits[at].layer)
    for head in (*manifest.heads, ROLE):
        question = "owner" if head in (INTENT, IMPLIED, ROLE) else head
        labelled = [run for run in runs if question in run.example.labels]
        if not labelled:
            kept = manifest.exits[at].temperatures.get(head, 1.0)
            stop = replace(stop, temperatures=stop.temperatures | {head: kept})
            continue
        best, lowest = stop, cost(1.0, _of_labels(manifest, at, stop, question, labelled))
        for away in ([t for t in TEMPERATURES if t > 1], [t for t in reversed(TEMPERATURES) if t < 1]):
            for temperature in away:
                trial = replace(stop, temperatures=stop.temperatures | {head: temperature})
                its_cost = cost(temperature, _of_labels(manifest, at, trial, question, labelled))
                if its_cost >= lowest:
                    break
                best, lowest = trial, its_cost
        stop = best
    return stop


def _of_labels(manifest: Manifest, at: int, stop: Exit, question: str, runs: list[Run]) -> list[float]:
    return [_answers(manifest, at, stop, run)[question][run.example.labels[question]] for run in runs]


def _bar(question: str, early: list[Probabilities], last: list[Probabilities]) -> float | None:
    """The lowest probability at which early answers may stand in for the last."""
    moves = [
        (max(ours[question].values()), max(abs(p - theirs[question][option]) for option, p in ours[question].items()))
        for ours, theirs in zip(early, last, strict=True)
    ]
    allowed = DRIFT.get(question, CUSTOM_DRIFT) * len(moves)
    return next((bar for bar in EXIT_BARS if sum(move for top, move in moves if top >= bar) <= allowed), None)


def _answers(manifest: Manifest, at: int, stop: Exit, run: Run) -> Probabilities:
    answers = read_window(run.exits[at], run.window, manifest, stop)
    return with_employees(answers, run.example.lead.employees).probabilities(run.example.sizes)
