"""Words as they compare: without case, accents or punctuation."""

import re

from anyascii import anyascii
from rapidfuzz.distance import OSA

_SILENT_MARKS = str.maketrans("", "", "'`")
_WORD = re.compile(r"[a-z0-9]+")
_LONG_VOWEL = re.compile(r"(?<=[aou])e|(?<=a)a")
_SOUNDS = (("ph", "f"), ("v", "f"), ("w", "f"), ("c", "k"), ("y", "i"), ("z", "s"))
_UNHEARD = re.compile(r"(.)(?=\1)|(?<=[^s])h")


def words_of(text: str) -> list[str]:
    return _WORD.findall(anyascii(text).lower().translate(_SILENT_MARKS))


def without_umlauts(word: str) -> str:
    """One form for Müller and Mueller, or Åberg and Aaberg. Short words are left alone: BAE is not BA."""
    return _LONG_VOWEL.sub("", word) if len(word) > 4 else word


def sound_of(word: str) -> str:
    """One form for Sara and Sarah, or Stephen and Steven. Unlike Soundex, it keeps the vowels of Tim and Tom."""
    for letters, sound in _SOUNDS:
        word = word.replace(letters, sound)
    return _UNHEARD.sub("", without_umlauts(word))


def one_slip_apart(a: str, b: str) -> bool:
    """Whether one letter was added, lost, changed or swapped, in words long enough for that to be a typo."""
    if sorted(a) != sorted(b) and len(a) + len(b) < 9:
        return False
    return len(a) > 2 and OSA.distance(a, b, score_cutoff=1) == 1
