"""What has changed between two versions of a policy."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from rapidfuzz.distance import Levenshtein

from app.policy.versions import Stored


def diff(old: Stored, new: Stored) -> Iterator[str]:
    """The lines of a unified diff of the policy, then of each list file."""
    before, after = ({"policy": texts.text, **texts.lists} for texts in (old, new))
    for name in before | after:
        if hunks := list(_hunks(before.get(name, "").splitlines(), after.get(name, "").splitlines())):
            yield from (f"--- {name} {old.version}", f"+++ {name} {new.version}", *hunks)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for hunk in _Matcher(old, new).get_grouped_opcodes():
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = hunk[0], hunk[-1]
        yield f"@@ -{_span(old_first, old_last)} +{_span(new_first, new_last)} @@"
        for change, old_start, old_end, new_start, new_end in hunk:
            yield from ((" " if change == "equal" else "-") + line for line in old[old_start:old_end])
            if change != "equal":
                yield from (f"+{line}" for line in new[new_start:new_end])


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


class _Matcher(SequenceMatcher[str]):
    """difflib's own search takes hours over a long list with many scattered changes."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._changes = Levenshtein.opcodes(old, new, score_hint=1)

    def get_opcodes(self) -> list[Any]:
        return self._changes.as_list()
