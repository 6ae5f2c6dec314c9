"""Tells Bob and Robert, who are one person, from Mario and Maria, who are two."""

from collections import defaultdict
from functools import cache, lru_cache

from nicknames import NickNamer

from models.matching.findings import Finding
from models.matching.spelling import one_slip_apart, sound_of
from models.matching.vocabulary import MORE_NICKNAMES

_FEMININE_ENDINGS = ("a", "e", "ia", "ie", "ina", "ine", "la", "le", "na", "ne", "ette", "etta")
# The package was compiled for genealogists, and has pairs that name two people today.
_NOT_NICKNAMES = ({"robert", "bill"}, {"robert", "billy"}, {"robert", "rupert"}, {"john", "ian"}, {"will", "fred"})


@lru_cache(maxsize=16_384)
def compare_first_names(a: str, b: str) -> Finding:
    if len(a) == 1 or len(b) == 1:
        return Finding.FIRST_INITIAL if a[0] == b[0] else Finding.OTHER_FIRST_NAME
    if a == b:
        return Finding.SAME_FIRST_NAME
    short, long = sorted((a, b), key=lambda name: (len(name), name))
    if _brother_and_sister(short, long):
        return Finding.RELATED_FIRST_NAME
    if sound_of(a) == sound_of(b):
        return Finding.FIRST_NAME_RESPELT
    forms = _other_forms()
    if long in forms.get(short, ()) or (long.startswith(short) and 3 <= len(short) <= len(long) - 3):
        return Finding.NICKNAME
    if one_slip_apart(a, b):
        both_are_names = a in forms and b in forms
        return Finding.RELATED_FIRST_NAME if both_are_names else Finding.FIRST_NAME_RESPELT
    return Finding.OTHER_FIRST_NAME


def _brother_and_sister(short: str, long: str) -> bool:
    """Mario and Maria, or Daniel and Danielle. Three letters are too few: Ann is Anna, and Sam is Sammie."""
    if len(short) < 4:
        return False
    if short[:-1] == long[:-1]:
        return {short[-1], long[-1]} in ({"a", "o"}, {"a", "e"})
    return long.startswith(short) and long.removeprefix(short) in _FEMININE_ENDINGS


@cache
def _other_forms() -> dict[str, set[str]]:
    """For each known name, its nicknames and the names that it is short for."""
    forms = defaultdict(set)
    for table in (NickNamer().nickname_lookup, MORE_NICKNAMES):
        for name, nicknames in table.items():
            for nickname in nicknames:
                if {name, nickname} not in _NOT_NICKNAMES:
                    forms[name].add(nickname)
                    forms[nickname].add(name)
    return dict(forms)
