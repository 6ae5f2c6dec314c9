"""The labelled leads that the starter model was trained on."""

import msgspec

from models.labels import Example, read_example
from models.local.bundle import STARTER
from pipeline.questions import BUILT_IN
from pipeline.sizing import Sizes

NEVER_TRAINED_ON = 0.04
"""At least this share of them was held out when the starter model was trained."""


def starter_examples() -> list[Example]:
    lines = (line for file in sorted(STARTER.glob("leads/*.jsonl")) for line in file.read_bytes().splitlines())
    return [read_example(msgspec.json.decode(line), BUILT_IN, Sizes()) for line in lines]
