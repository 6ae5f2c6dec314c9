"""Leads with the right answers, for training and evaluation."""

from collections.abc import Container, Mapping
from difflib import get_close_matches
from hashlib import sha256
from typing import Any, Literal

import msgspec
from msgspec import Struct

from pipeline.lead import Lead
from pipeline.normalising import normalise
from pipeline.questions import Question, Questions
from pipeline.sizing import Sizes, Unit

_YES_NO = {"true": "yes", "1": "yes", "y": "yes", "false": "no", "0": "no", "n": "no"}


class LabelError(ValueError):
    pass


class MarkedCount(Struct, frozen=True, omit_defaults=True):
    """A stretch of the message that counts the buyer's people."""

    start: int
    end: int
    unit: Unit
    join: Literal["alone", "sum", "product"] = "alone"


class Example(Struct, frozen=True, kw_only=True):
    lead: Lead
    labels: dict[str, str]
    """Questions may be left out."""
    group: str
    """Examples of one group are variations of one lead, and stay on one side of any split."""
    counts: tuple[MarkedCount, ...] | None = None
    """When given, every other number in the message is no size."""
    sizes: Sizes = Sizes()
    """The borders that the `owner` label follows."""

    def held_out(self, share: float) -> bool:
        """The same for a group in every run, whatever else is in the file."""
        return int.from_bytes(sha256(self.group.encode()).digest()[:4]) < share * 2**32

    def keeping(self, questions: Container[str]) -> "Example":
        labels = {question: option for question, option in self.labels.items() if question in questions}
        return msgspec.structs.replace(self, labels=labels)


def read_example(row: Mapping[str, Any], questions: Questions, sizes: Sizes) -> Example:
    """Reads `{"lead": {...}, "labels": {...}}`, or a flat row in which a column per question holds the labels."""
    if isinstance(row.get("lead"), dict):
        fields, given = row["lead"], row.get("labels") or {}
        if not isinstance(given, dict):
            raise LabelError('"labels" must be an object, such as {"owner": "smb"}.')
    else:
        given = {_spelling(column): value for column, value in row.items() if _spelling(column) in questions}
        fields = {column: value for column, value in row.items() if _spelling(column) not in given}
    try:
        counts = msgspec.convert(row.get("counts") if "lead" in row else None, tuple[MarkedCount, ...] | None)
    except msgspec.ValidationError as error:
        raise LabelError(f'"counts": {error}.') from None
    lead = normalise(fields)
    return Example(
        lead=lead,
        labels={name: _option(name, value, questions) for name, value in given.items() if value not in (None, "")},
        group=str(row.get("group") or (lead.message or lead.company or lead.email or "").casefold()),
        counts=counts,
        sizes=sizes,
    )


def _option(name: str, value: object, questions: Questions) -> str:
    question: Question | None = questions.get(name)
    if question is None:
        raise LabelError(f'"{name}" is no question of the policy. Add it under questions:, or remove the label.')
    options = {_spelling(option): option for option in question.options}
    spelt = _spelling(str(value))
    if question.kind == "yes_no":
        spelt = _YES_NO.get(spelt, spelt)
    if spelt not in options:
        likely = get_close_matches(spelt, options, n=1)
        remedy = f'Did you mean "{options[likely[0]]}"?' if likely else f"Use one of {', '.join(question.options)}."
        raise LabelError(f'"{value}" is no answer to {name}. {remedy}')
    return options[spelt]


def _spelling(text: str) -> str:
    return "_".join(text.casefold().replace("-", " ").split())
