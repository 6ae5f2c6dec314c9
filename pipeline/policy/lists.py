"""Reads `lists:`. An entry gets its spelling from the field that a row tests it against."""

from collections.abc import Callable
from typing import NamedTuple

from pipeline.policy.document import PolicyError, Value

ReadList = Callable[[str], str]
"""The text of a list file, by its path as the policy gives it. Raises OSError."""

MOST_CHARACTERS = 64 * 1024 * 1024
"""Of all list files together. One file can be named under thousands of names."""


class Entry(NamedTuple):
    text: str
    file: str
    line: int


def read_lists(section: Value, read_list: ReadList) -> dict[str, list[Entry]]:
    lists, characters = {}, 0
    for key, value in section.pairs():
        entries = value.called(f'list "{key.text()}"')
        is_path = entries.is_text and not entries.is_empty
        lists[key.text()] = _from_file(entries, read_list) if is_path else inline_entries(entries)
        characters += sum(len(entry.text) for entry in lists[key.text()])
        if characters > MOST_CHARACTERS:
            raise entries.error(f"the lists together hold over {MOST_CHARACTERS >> 20} MB. Name each file only once.")
    return lists


def inline_entries(value: Value) -> list[Entry]:
    values = [value] if value.is_text and not value.is_empty else value.items()
    return [Entry(item.text(), item.file, item.line) for item in values]


def spelt(entries: list[Entry], spell: Callable[[str], str | None], complaint: str) -> dict[str, str]:
    """Each entry in the spelling that is compared, with the one that ops wrote."""
    spellings = {}
    for entry in entries:
        if not (spelling := spell(entry.text)):
            raise PolicyError.at(entry.file, entry.line, f'"{entry.text}" is not {complaint}. Mend it or remove it.')
        spellings[spelling] = entry.text
    return spellings


def _from_file(path: Value, read_list: ReadList) -> list[Entry]:
    try:
        text = read_list(path.text())
    except OSError as error:
        raise path.error(
            f'cannot read the file "{path.text()}": {error.strerror or error}. '
            "Give its path from the policy's folder, or write the entries as [a, b]."
        ) from None
    lines = (Entry(line.strip(), path.text(), number) for number, line in enumerate(text.splitlines(), 1))
    return [entry for entry in lines if entry.text and not entry.text.startswith("#")]
