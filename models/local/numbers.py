"""Finds the numbers in a message that could be a count of people, in digits or in words."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from text_to_num import Token, alpha2digit, find_numbers

LANGUAGES = ("en", "de", "es", "fr", "pt", "it", "nl")
LARGEST_COUNT = 3_000_000

# Number words of one language that are everyday words of another. They count only inside a longer number.
_AMBIGUOUS = frozenset(
    ("cent", "cento", "ciento", "doce", "dos", "due", "elf", "mil", "once", "otto", "quince", "sei", "seize", "sept")
)
_MULTIPLIERS = {"k": 1000, "thousand": 1000, "tausend": 1000, "mil": 1000, "mila": 1000, "千": 1000, "万": 10_000}
_DIGITS = re.compile(
    r"""
    (?<![\d$€£#:/_]) (?<![a-wyz]) (?<!\d[.,])
    (?: (?P<grouped> \d{1,3} (?: [,.'’ \u00a0\u202f] \d{3} )+ ) (?!\d) | (?P<plain> \d+ (?: [.,]\d+ )? ) )
    (?: \ ? (?P<times> (?: k | thousand | tausend | mila? ) \b | 千 | 万 ) )?
    (?! \d | [.,:]\d | /\d | \ ?% | (?: st | nd | rd | th | am | pm ) \b )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_RANGE_JOINT = re.compile(r" ?[-–—~〜] ?")
_WORD_OR_MARK = re.compile(r"[^\W\d_]+|[^\s-]")


class Number(NamedTuple):
    start: int
    end: int
    value: int


def find_counts(text: str) -> list[Number]:
    """In order and without overlap. A range such as 50-100 is one number, its middle."""
    found: list[Number] = []
    for number in sorted([*_in_digits(text), *_in_words(text)], key=lambda n: (n.start, -n.end)):
        last = found[-1] if found else None
        if last and number.start < last.end:
            continue
        if last and last.value < number.value and _RANGE_JOINT.fullmatch(text, last.end, number.start):
            found[-1] = Number(last.start, number.end, (last.value + number.value) // 2)
        elif 0 < number.value <= LARGEST_COUNT:
            found.append(number)
    return found


def _in_digits(text: str) -> Iterator[Number]:
    for match in _DIGITS.finditer(text):
        digits = re.sub(r"\D", "", match["grouped"]) if match["grouped"] else match["plain"].replace(",", ".")
        if len(digits) > 9 or digits.startswith("0"):
            continue
        value = round(float(digits) * _MULTIPLIERS.get((match["times"] or "").lower(), 1), 3)
        if value.is_integer():
            yield Number(match.start(), match.end(), int(value))


class _Word(Token):  # type: ignore[misc]
    def __init__(self, match: re.Match[str]) -> None:
        self.match = match

    def text(self) -> str:
        return self.match[0].lower()


def _in_words(text: str) -> Iterator[Number]:
    words = [_Word(match) for match in _WORD_OR_MARK.finditer(text)]
    for language in sorted({language for word in words for language in _counts_in(word.text()[:40])}):
        # Below the threshold stand "one", "un" and "ein", which are mostly articles.
        for number in find_numbers(words, language, threshold=2):
            start, end = words[number.start].match.start(), words[number.end - 1].match.end()
            if not number.is_ordinal and number.value >= 2 and text[start:end].lower() not in _AMBIGUOUS:
                yield Number(start, end, int(min(number.value, LARGEST_COUNT + 1)))


@lru_cache(maxsize=20_000)
def _counts_in(word: str) -> tuple[str, ...]:
    """The languages in which `word` is a number."""
    return tuple(language for language in LANGUAGES if alpha2digit(word, language, threshold=0) != word)
