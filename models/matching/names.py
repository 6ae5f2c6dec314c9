"""A person's name, taken apart."""

import re
from functools import lru_cache

import nameparser
from anyascii import anyascii
from msgspec import Struct

from models.matching.spelling import words_of
from models.matching.vocabulary import ROLE_WORDS

_LONGEST_NAME = 120
_LEXICON = nameparser.Lexicon.default()
_KINDS_OF_NAME = frozenset({"familiar", "spelling"})
_TWO_WORDS = re.compile(r"[A-Za-z]+ [A-Za-z]+")
_HAN = re.compile("[\u3400-\u9fff]")
_SYLLABLE = re.compile(r"[A-Z][a-z]*")
_UNSPACED = re.compile("[\u3400-\u9fff\uac00-\ud7a3]{2,4}")
_WORDS_IN_ADDRESS = re.compile(r"([a-z]+)[._-]([a-z]{2,})\d*")
_SEXES = dict.fromkeys(("mr", "herr", "monsieur"), "m") | dict.fromkeys(("mrs", "ms", "miss", "frau", "mme"), "f")
_GENERATIONS = {
    suffix: generation
    for generation, suffixes in enumerate(
        ("sr snr senior pai padre pere", "jr jnr junior ii filho filha hijo fils", "iii neto neta", "iv bisneto"),
        start=1,
    )
    for suffix in suffixes.split()
}


class Name(Struct, frozen=True):
    words: tuple[str, ...]
    """From the first name to the surname, in plain letters. Never empty."""
    sex: str | None = None
    """Known only from a title such as Mrs."""
    generation: int | None = None
    han: frozenset[str] = frozenset()
    """Its Chinese characters, since many names share one Latin spelling."""

    @property
    def is_full(self) -> bool:
        return len(self.words) > 1


def parse_name(text: str) -> Name | None:
    """None for what names nobody, such as "n/a" or "Sales Team"."""
    text = text[:_LONGEST_NAME]
    plain = words_of(text)
    if "@" in text or plain == ["n", "a"] or all(word in ROLE_WORDS or word.isdigit() for word in plain):
        return None
    if _is_plain(text, plain):
        return Name(tuple(plain))
    han = frozenset(_HAN.findall(text))
    if _UNSPACED.fullmatch(text):
        surname, *syllables = _SYLLABLE.findall(anyascii(text)) or plain
        return Name(tuple(words_of(f"{''.join(syllables)} {surname}")), han=han)

    parsed = nameparser.parse(text)
    words = words_of(f"{parsed.given} {parsed.middle} {parsed.family}")
    titles, suffixes = words_of(parsed.title), words_of(parsed.suffix)
    sex = next((_SEXES[title] for title in titles if title in _SEXES), None)
    generation = next((_GENERATIONS[suffix] for suffix in suffixes if suffix in _GENERATIONS), None)
    if len(words) > 2 and words[-1] in _GENERATIONS:
        generation = _GENERATIONS[words.pop()]
    elif len(words) < 2 and not generation:
        words += suffixes  # in "Anna MA", the surname looks like a degree
    return Name(tuple(words), sex, generation, han) if words else None


def _is_plain(text: str, words: list[str]) -> bool:
    """Most names are two words with no title or suffix, and the parser would be half the cost of reading a contact."""
    return bool(_TWO_WORDS.fullmatch(text)) and all(map(_is_only_a_name, words))


@lru_cache(maxsize=8192)
def _is_only_a_name(word: str) -> bool:
    """The lexicon also lists most first names, with their short forms, which have no bearing on a parse."""
    return all(reading.category in _KINDS_OF_NAME for reading in _LEXICON.readings_of(word))


def name_in_address(user: str) -> Name | None:
    """The name that an address such as `mira.holt@` spells."""
    spelt = _WORDS_IN_ADDRESS.fullmatch(user)
    return Name(spelt.groups()) if spelt and ROLE_WORDS.isdisjoint(spelt.groups()) else None
