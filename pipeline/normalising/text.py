"""Text that can be stored, and text that can be compared."""

import re
import unicodedata

# PostgreSQL refuses NUL, and UTF-8 has no form for half a surrogate pair.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
# Controls other than white space, soft hyphens, zero-width characters and direction marks.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069"
    r"\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")

# Unicode normalisation is quadratic in a run of accents, so nothing longer than this is put through it.
LONGEST_LINE = 2048


def storable(text: str) -> str:
    return _UNSTORABLE.sub("", text)


def one_line(text: str) -> str:
    """The text as a reader sees it: nothing invisible, single spaces and composed accents."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split())
    line = " ".join(_INVISIBLE.sub("", text).split())
    return unicodedata.normalize("NFC", line) if len(line) <= LONGEST_LINE else line


def words(text: str) -> list[str]:
    """The words of a label, without case, accents or punctuation."""
    if text.isascii() and text.isalnum():
        return [text.lower()]
    decomposed = unicodedata.normalize("NFKD", one_line(text)[:LONGEST_LINE])
    return _WORD.findall(_ACCENTS.sub("", decomposed).casefold())


def rounded_by_spreadsheet(text: str) -> bool:
    """Whether this is a long number saved as `4.47E+11`, whose last digits are gone."""
    return _SCIENTIFIC.fullmatch(text) is not None
