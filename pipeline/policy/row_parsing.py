"""Reads `rules:`, `thresholds:` and `otherwise:`."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Literal, cast, get_args

from pipeline.normalising import email_address, field_name
from pipeline.policy.document import Value, suggestion
from pipeline.policy.fields import FIELDS, Field, own_field, whole_words
from pipeline.policy.lists import Entry, inline_entries, spelt
from pipeline.policy.rows import OWNER_FIELDS, Bounds, FieldTest, Outcome, ProbabilityTest, Row, Verb
from pipeline.questions import DUPLICATE, Questions
from pipeline.verdict import BuiltIn

_PLAIN_VERBS = [verb for verb in get_args(Verb) if verb != "assign"]
_TAKEN_IDS = set(BuiltIn) - {BuiltIn.OPTED_OUT}


class RowReader:
    def __init__(self, lists: dict[str, list[Entry]], teams: Collection[str], questions: Questions) -> None:
        self._lists, self._teams = lists, teams
        self._questions = {**questions, DUPLICATE.name: DUPLICATE}
        self._lines: dict[str, int] = {}
        self._spelt: dict[tuple[str, object], dict[str, str]] = {}

    def rows(self, section: Value, noun: Literal["rule", "threshold"]) -> tuple[Row, ...]:
        return tuple(self._row(item, noun) for item in section.items())

    def otherwise(self, value: Value) -> Outcome:
        outcome = self._outcome(value)
        if outcome.verb in ("merge", "brief", "opt_out") or outcome.to in OWNER_FIELDS:
            raise value.error("this cannot settle every lead. Use escalate, review, reject, block or {assign: TEAM}.")
        return outcome

    def _row(self, item: Value, noun: str) -> Row:
        parts = item.keys(required=("id", "when", "then"))
        name = parts["id"].text()
        when, then = (parts[key].called(f'{noun} "{name}"') for key in ("when", "then"))
        if name in _TAKEN_IDS:
            raise parts["id"].error(f'Leadgate itself logs decisions under "{name}". Choose another id.')
        if name in self._lines:
            raise item.error(
                f'the id "{name}" is used twice, on lines {self._lines[name]} and {item.line}. Rename one.'
            )
        self._lines[name] = item.line

        conditions = tuple(condition for key, test in when.pairs() for condition in self._conditions(key, test))
        row = Row(name, conditions, self._outcome(then), item.line)
        if not row.conditions:
            raise when.error('"when" has no condition. To catch all other leads, use "otherwise:".')
        if noun == "rule" and row.tests(*self._questions):
            raise when.error('rules are exact, and cannot test a probability. Move the row to "thresholds:".')
        if row.then.verb == "merge" and not row.tests(DUPLICATE.name):
            raise then.error("only a duplicate can be merged. Add the condition duplicate.yes: {above: 0.98}.")
        return row

    def _outcome(self, value: Value) -> Outcome:
        if value.is_text:
            if value.text() in ("assign", *self._teams) and value.text() not in _PLAIN_VERBS:
                raise value.error("say who gets the lead, as in {assign: TEAM}.")
            return Outcome(cast(Verb, value.one_of(_PLAIN_VERBS, "action")))
        to = value.keys(required=("assign",))["assign"]
        if "@" in to.text():
            return Outcome("assign", to.parsed(email_address, "an e-mail address"))
        return Outcome("assign", to.one_of([*self._teams, *OWNER_FIELDS], "team"))

    def _conditions(self, key: Value, test: Value) -> list[FieldTest] | list[ProbabilityTest]:
        name = key.text()
        question, _, option = name.partition(".")
        if question not in self._questions:
            return self._field_tests(name, self._field(key), test)
        options = self._questions[question].options
        if not option:
            raise key.error(f'"{name}" is a question. Name one of its answers, as in {name}.{next(iter(options))}.')
        if option not in options:
            raise key.error(f'"{name}" is no answer. {suggestion(name, [f"{question}.{o}" for o in options])}')
        if test.is_text or test.is_list:
            raise test.error(f"a probability needs a bound, as in {name}: {{above: 0.9}}.")
        return [ProbabilityTest(question, option, _bounds(test, test.keys(optional=("above", "below")), _probability))]

    def _field(self, key: Value) -> Field:
        name = key.text()
        if name in FIELDS:
            return FIELDS[name]
        if name.startswith("extra."):
            return own_field(name.removeprefix("extra."))
        # A misspelt field would be a row that silently never matches.
        meant = self._meant(name)
        if meant or "." in name:
            hint = f'Did you mean "{meant}"? ' if meant else ""
            raise key.error(f'"{name}" is no field or answer. {hint}For a field of your own, write "extra.{name}".')
        if field_name(name):
            raise key.error(f'Leadgate reads "{name}" into a field of its own. {suggestion(name, FIELDS)}')
        return own_field(name)

    def _meant(self, name: str) -> str | None:
        """The field, question or answer of which this looks like a misspelling."""
        if (known := field_name(name)) in FIELDS:
            return known
        for question in self._questions.values():
            if name in question.options:
                return f"{question.name}.{name}"
        first, dot, rest = name.partition(".")
        alike = get_close_matches(first.lower(), [*self._questions, *(() if dot else FIELDS)], n=1, cutoff=0.75)
        return f"{alike[0]}{dot}{rest}" if alike else None

    def _field_tests(self, name: str, field: Field, test: Value) -> list[FieldTest]:
        if test.is_text and (word := test.text()) in ("present", "missing"):
            if name == "consent":
                raise test.error(f"every lead has a consent, so it is never missing. Write {field.expected}.")
            return [FieldTest(name, field, "present" if word == "present" else "missing")]
        if test.is_text and test.text() in self._lists:
            raise test.error(f'"{test.text()}" is a list. Write {name}: {{in: {test.text()}}}.')
        if test.is_text or test.is_list:
            return [FieldTest(name, field, "in", spelt(inline_entries(test), field.spell, field.expected))]

        parts = test.keys(optional=("in", "not_in", "has", "above", "below"))
        tests = [self._listed(name, field, kind, parts[kind]) for kind in ("in", "not_in", "has") if kind in parts]
        if not tests or "above" in parts or "below" in parts:
            if name in FIELDS and name != "employees":
                raise test.error(f"{name} is no number. Test it with in, not_in, has, present or missing.")
            tests.append(FieldTest(name, field, "between", bounds=_bounds(test, parts, lambda _, v: v.number())))
        return tests

    def _listed(self, name: str, field: Field, kind: Literal["in", "not_in", "has"], value: Value) -> FieldTest:
        list_name = value.text() if value.is_text else None
        if list_name and list_name not in self._lists:
            remedy = f"{suggestion(list_name, self._lists)} For a single value, write [{list_name}]."
            raise value.error(f'"{list_name}" is no list under "lists:". {remedy}')
        spell, expected = (_phrase, "a word or a phrase") if kind == "has" else (field.spell, field.expected)
        if not list_name:
            return FieldTest(name, field, kind, spelt(inline_entries(value), spell, expected))
        if (list_name, spell) not in self._spelt:  # A long list takes seconds, and many rows may test it.
            self._spelt[list_name, spell] = spelt(self._lists[list_name], spell, expected)
        return FieldTest(name, field, kind, self._spelt[list_name, spell], list_name)


def _phrase(text: str) -> str | None:
    words = whole_words(text)
    return words if words.strip() else None


def _bounds(test: Value, parts: dict[str, Value], read: Callable[[str, Value], float]) -> Bounds:
    above, below = (read(side, parts[side]) if side in parts else None for side in ("above", "below"))
    if above is None and below is None:
        raise test.error("the condition is empty. Give it a test, such as {above: 0.9}.")
    if above is not None and below is not None and above >= below:
        raise test.error(f"nothing is above {above:g} and below {below:g}. Swap them, or write two rows.")
    return Bounds(above, below)


def _probability(side: str, value: Value) -> float:
    text = value.text()
    p = value.parsed(lambda text: float(text.rstrip("% ")), "a probability such as 0.9")
    if "%" in text or not 0 <= p <= 1:
        hint = f" Did you mean {p / 100:g}?" if 0 < p <= 100 else ""
        raise value.error(f"{side} is {text}, but a probability lies between 0 and 1.{hint}")
    return p
