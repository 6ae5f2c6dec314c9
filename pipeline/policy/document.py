"""YAML that remembers its lines, so that every error can say where, what and how to mend it.

Values are read from the text as it was written. `NO` stays Norway and `02134` keeps its zero.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator
from difflib import get_close_matches
from itertools import count, islice
from typing import NamedTuple, Self, TypeVar

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import Node
from ruamel.yaml.reader import ReaderError

T = TypeVar("T")

LARGEST_POLICY = 256 * 1024
MOST_VALUES = 200_000
"""Aliases can make a short file stand for billions."""
CHARACTERS_A_VALUE = 100
"""A longer text counts as several values."""
DEEPEST = 32
MOST_CHOICES_SHOWN = 20

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


class PolicyError(ValueError):
    @classmethod
    def at(cls, file: str, line: int | None, problem: str) -> Self:
        return cls(f"{file}:{line}: {problem}" if line else f"{file}: {problem}")


def suggestion(word: str, choices: Collection[str]) -> str:
    spellings = {choice.lower(): choice for choice in choices}
    if likely := get_close_matches(word[:CHARACTERS_A_VALUE].lower(), spellings, n=1):
        return f'Did you mean "{spellings[likely[0]]}"?'
    if not choices:
        return "None is defined."
    more = ", ..." if len(choices) > MOST_CHOICES_SHOWN else "."
    return f"Use one of: {', '.join(list(choices)[:MOST_CHOICES_SHOWN])}{more}"


class Value(NamedTuple):
    node: Node
    file: str
    label: str
    """What the reader calls this place, such as `threshold "duplicate"`."""
    visits: Iterator[int]

    @property
    def line(self) -> int:
        return int(self.node.start_mark.line) + 1

    @property
    def is_text(self) -> bool:
        return isinstance(self.node, ScalarNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, SequenceNode)

    @property
    def is_empty(self) -> bool:
        return self.is_text and self.node.tag == "tag:yaml.org,2002:null"

    def error(self, problem: str) -> PolicyError:
        return PolicyError.at(self.file, self.line, f"{self.label}: {problem}" if self.label else problem)

    def called(self, label: str) -> "Value":
        return self._replace(label=label)

    def text(self) -> str:
        if not self.is_text:
            raise self.error("one value is needed here, not a list or a group of keys.")
        if self.is_empty or not self.node.value.strip():
            raise self.error("a value is missing. Write one, or remove the key.")
        if _UNSTORABLE.search(self.node.value):
            raise self.error("a backslash here makes a character that cannot be stored. Use single quotes.")
        return str(self.node.value).strip()

    def parsed(self, parse: Callable[[str], T | None], expected: str) -> T:
        text = self.text()
        try:
            value = parse(text)
        except (ValueError, LookupError, OverflowError):
            value = None
        if value is None:
            raise self.error(f'"{text}" is not {expected}.')
        return value

    def number(self) -> float:
        return self.parsed(lambda text: float(text) if math.isfinite(float(text)) else None, "a number such as 0.9")

    def whole_number(self) -> int:
        return self.parsed(lambda text: int(text) if int(text) >= 0 else None, "a whole number such as 25")

    def flag(self) -> bool:
        return self.parsed(
            lambda text: {"true": True, "yes": True, "false": False, "no": False}[text.lower()], "true or false"
        )

    def one_of(self, choices: Collection[str], noun: str) -> str:
        if (text := self.text()) not in choices:
            raise self.error(f'"{text}" is no {noun}. {suggestion(text, choices)}')
        return text

    def items(self) -> list["Value"]:
        if self.is_empty:
            return []
        if not self.is_list:
            raise self.error("a list is needed here. Write [a, b], or start each line with a dash.")
        return [self._child(node) for node in self.node.value]

    def pairs(self) -> list[tuple["Value", "Value"]]:
        if self.is_empty:
            return []
        if not isinstance(self.node, MappingNode):
            raise self.error("keys with values are needed here, as in {key: value}. Mind the space after the colon.")
        pairs = [(self._child(key), self._child(value)) for key, value in self.node.value]
        first_seen: dict[str, Value] = {}
        for key, value in pairs:
            if (first := first_seen.setdefault(key.text(), key)) is not key:
                raise key.error(f'"{key.text()}" is given twice, on lines {first.line} and {key.line}. Keep one.')
            if value.is_empty:
                key._check_is_whole()
                # The parser places an empty value on the next line that holds anything.
                value.node.start_mark = key.node.start_mark
        return pairs

    def keys(self, required: Collection[str] = (), optional: Collection[str] = ()) -> dict[str, "Value"]:
        found = {key.one_of([*required, *optional], "known key"): value for key, value in self.pairs()}
        if missing := [key for key in required if key not in found]:
            raise self.error(f'"{missing[0]}:" is missing. Add it.')
        return found

    def _check_is_whole(self) -> None:
        """Between braces, YAML reads `above:0.9`, and the 9 of `above: 0,9`, as a key without a value."""
        if ":" in self.text():
            raise self.error(f'"{self.text()}" needs a space after the colon. Add one.')
        if self.text().isdecimal():
            raise self.error(f'a comma cuts a number short before "{self.text()}". Write numbers as 0.9 or 1000.')

    def _child(self, node: Node) -> "Value":
        more = len(node.value) // CHARACTERS_A_VALUE if isinstance(node, ScalarNode) else 0
        if next(islice(self.visits, more, None)) > MOST_VALUES:
            raise self.error(f"the policy holds more than {MOST_VALUES:,} values. Move long lists into files.")
        return self._replace(node=node)


def load(text: str, file: str) -> Value:
    if len(text) > LARGEST_POLICY:
        raise PolicyError.at(file, None, f"the policy is over {LARGEST_POLICY // 1024} KB. Move long lists into files.")
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = DEEPEST  # The parser slows down with every bracket that is open.
    try:
        root = yaml.compose(text)
    except MaxDepthExceededError:
        raise PolicyError.at(file, None, "brackets are nested too deeply. A policy needs six levels at most.") from None
    except MarkedYAMLError as error:
        raise _syntax_error(error, file) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise PolicyError.at(file, line, "there is a control character here. Save the file as plain text.") from None
    except (AssertionError, OverflowError, ValueError):  # How the parser meets `%YAML 1.3` and "\U99999999".
        problem = "a % line or a backslash in double quotes is not valid YAML. Remove it, or use single quotes."
        raise PolicyError.at(file, None, problem) from None
    if root is None:
        raise PolicyError.at(file, 1, 'the policy is empty. Start it with "version: 1".')
    return Value(root, file, "", count())


def _syntax_error(error: MarkedYAMLError, file: str) -> PolicyError:
    line = error.problem_mark.line + 1
    if "'\\t'" in error.problem:
        return PolicyError.at(file, line, "a tab cannot indent YAML. Use spaces.")
    began = error.context_mark.line + 1 if error.context_mark else line
    where = f" in what begins on line {began}" if began != line else ""
    return PolicyError.at(
        file,
        line,
        f"this is not valid YAML{where}: {error.problem}. "
        "Check the indentation and the brackets, and put quotes around a value that holds : # @ or *.",
    )
