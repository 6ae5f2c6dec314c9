"""What to train on, what to hold out, and which questions there are enough labels for."""

from collections import Counter
from random import Random

from msgspec import Struct

from models.labels import Example, LabelError
from models.local.bundle import Manifest
from models.training.starter import NEVER_TRAINED_ON, starter_examples
from pipeline.questions import BUILT_IN, Question, Questions

FEWEST_EXAMPLES = 30
FEWEST_PER_OPTION = 5
HELD_OUT_SHARE, MOST_HELD_OUT = 0.2, 1000
MOST_REPLAYED = 1500


class Plan(Struct, kw_only=True):
    questions: dict[str, tuple[str, ...]]
    train: list[Example]
    held_out: list[Example]
    replay: list[Example]
    """Starter examples, mixed in so that the model keeps what the user's labels do not cover."""
    starter_held_out: list[Example]
    notes: list[str]

    def epoch(self, random: Random) -> list[Example]:
        replayed = min(len(self.replay), max(len(self.train), 200), MOST_REPLAYED)
        return self.train + random.sample(self.replay, replayed)

    @property
    def calibration(self) -> list[Example]:
        """The user's held-out labels. Starter examples stand in for each question that has too few of them."""
        given = Counter(question for example in self.held_out for question in example.labels)
        scarce = {question for question in BUILT_IN if given[question] < 200}
        return self.held_out + [example.keeping(scarce) for example in self.starter_held_out if scarce]


def plan(examples: list[Example], questions: Questions, start: Manifest | None) -> Plan:
    examples = [example for example in examples if example.labels]
    if len(examples) < FEWEST_EXAMPLES:
        raise LabelError(f"Only {len(examples)} leads have a label. Training needs {FEWEST_EXAMPLES}; 500 is better.")
    share = max(min(HELD_OUT_SHARE, MOST_HELD_OUT / len(examples)), NEVER_TRAINED_ON)
    train = [example for example in examples if not example.held_out(share)]

    trained, notes = dict(start.questions) if start else {}, []
    for name, question in questions.items():
        if start and start.knows(question):
            continue
        if name not in BUILT_IN and (scarce := _scarce_options(question, train)):
            notes.append(f"{name} stays untrained: it needs {FEWEST_PER_OPTION} training examples of {scarce}.")
            trained.pop(name, None)
        else:
            trained[name] = tuple(question.options)

    given = {example.group for example in examples}
    starter = [example for example in starter_examples() if example.group not in given]
    return Plan(
        questions=trained,
        train=[example.keeping(trained) for example in train],
        held_out=[example.keeping(trained) for example in examples if example.held_out(share)],
        replay=[example for example in starter if not example.held_out(NEVER_TRAINED_ON)],
        starter_held_out=[example for example in starter if example.held_out(NEVER_TRAINED_ON)],
        notes=notes,
    )


def _scarce_options(question: Question, train: list[Example]) -> str:
    """A model would rule out an option that it never saw, and sound sure of it."""
    seen = Counter(example.labels.get(question.name) for example in train)
    return ", ".join(
        f"{option} (has {seen[option]})" for option in question.options if seen[option] < FEWEST_PER_OPTION
    )
