"""The word lists in `lists/`."""

from importlib.resources import files


def _lines(name: str) -> list[list[str]]:
    text = (files("models.matching") / "lists" / name).read_text(encoding="utf-8")
    return [line.split() for line in text.splitlines() if line and not line.startswith("#")]


def _words(name: str) -> frozenset[str]:
    return frozenset(word for line in _lines(name) for word in line)


SURNAMES_WRITTEN_FIRST = _words("surnames_written_first.txt")
COMMON_SURNAMES = _words("common_surnames.txt") | SURNAMES_WRITTEN_FIRST
ROLE_WORDS = _words("role_words.txt")
MORE_NICKNAMES = {name: nicknames for name, *nicknames in _lines("nicknames.txt")}
