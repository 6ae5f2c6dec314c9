"""A trained model as it is shipped and stored: a manifest, and the adapter with its heads."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec import Struct

from models.matching import Matcher
from pipeline.questions import OWNER, Question, Questions
from pipeline.sizing import SEGMENTS

STARTER = Path(__file__).parent.parent / "starter"

# `owner` has no head of its own. It follows from these two, and from the role of each number.
INTENT, IMPLIED, ROLE = "owner.intent", "owner.implied", "owner.role"
INTENTS = ("buyer", "partner", "neither")
ROLES = ("other", "seats", "employees")
JOINS = ("alone", "sum", "product")


class Exit(Struct, frozen=True):
    """A layer after which the network answers, and stops if it is sure."""

    layer: int
    temperatures: dict[str, float] = {}
    """By head."""
    sure_at: dict[str, float] = {}
    """By question: the probability that its likeliest answer needs to stop here. One not listed is never sure."""


class Manifest(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    base: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    revision: str = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    rank: int = 16
    questions: dict[str, tuple[str, ...]]
    """The options of each question that the model was trained on."""
    exits: tuple[Exit, ...] = (Exit(6), Exit(8), Exit(12))
    matcher: Matcher | None = None
    """The duplicate matcher's weights, where they were fitted on a user's pairs."""

    @property
    def heads(self) -> dict[str, tuple[str, ...]]:
        """The options of each head that pools the whole text."""
        others = {name: options for name, options in self.questions.items() if name != OWNER.name}
        return {INTENT: INTENTS, IMPLIED: SEGMENTS, **others}

    def knows(self, question: Question) -> bool:
        return set(self.questions.get(question.name, ())) == set(question.options)

    def untrained(self, questions: Questions) -> list[str]:
        return [name for name, question in questions.items() if not self.knows(question)]


class Bundle(Struct, frozen=True, dict=True):
    manifest: Manifest
    weights: bytes
    """In the safetensors format."""

    @cached_property
    def weights_digest(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(msgspec.json.encode([self.manifest, self.weights_digest])).hexdigest()[:12]

    @property
    def matcher(self) -> Matcher:
        return self.manifest.matcher or Matcher.starter()

    @classmethod
    def read(cls, folder: Path = STARTER) -> Self:
        manifest = msgspec.json.decode((folder / "manifest.json").read_bytes(), type=Manifest)
        return cls(manifest, (folder / "adapter.safetensors").read_bytes())

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "manifest.json").write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")
        (folder / "adapter.safetensors").write_bytes(self.weights)
