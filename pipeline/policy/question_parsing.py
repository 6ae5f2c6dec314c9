"""Reads `questions:`, which a policy asks on top of the built-in ones."""

import re
from typing import Literal

from pipeline.normalising import field_name
from pipeline.policy.document import Value
from pipeline.policy.fields import FIELDS
from pipeline.questions import BUILT_IN, DUPLICATE, Question, Questions

MOST_QUESTIONS, MOST_OPTIONS = 32, 255
_KINDS: dict[str, Literal["yes_no", "choice", "score"]] = {"yes_no": "yes_no", "choice": "choice", "score": "score"}
_TAKEN = {*BUILT_IN, DUPLICATE.name, *FIELDS, "extra", "group", "lead", "labels"}


def read_questions(section: Value) -> Questions:
    pairs = section.pairs()
    if len(pairs) > MOST_QUESTIONS:
        raise section.error(f"there are {len(pairs)} questions. Keep {MOST_QUESTIONS} at most.")
    return {key.text(): _question(key, value.called(f'question "{key.text()}"')) for key, value in pairs}


def _question(key: Value, value: Value) -> Question:
    name = key.text()
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise key.error(f'"{name}" cannot name a question. Use small letters, digits and _, as in product_line.')
    if name in _TAKEN or field_name(name):
        raise key.error(f'"{name}" already names a field or a built-in question. Choose another name.')
    parts = value.keys(required=("type", "ask"), optional=("options",))
    kind = _KINDS[parts["type"].one_of(_KINDS, "type of question")]
    options = {o.text(): meaning.text() for o, meaning in parts["options"].pairs()} if "options" in parts else {}
    if kind == "yes_no":
        if options.keys() - {"yes", "no"}:
            raise parts["options"].error('its options can only be "yes" and "no". For others, use type: choice.')
        options = {"yes": "Yes.", "no": "No."} | options
    if not 2 <= len(options) <= MOST_OPTIONS:
        raise value.error(f"give it 2 to {MOST_OPTIONS} options, each in words, as in {{payroll: Asks about pay}}.")
    return Question(name, kind, parts["ask"].text(), options)
