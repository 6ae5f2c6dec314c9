"""Countries, by code or by name."""

import re
from collections import defaultdict
from functools import cache, lru_cache

import pycountry
from babel import Locale

from pipeline.normalising.text import one_line, words

_LANGUAGES = "ar, cs, da, de, es, fi, fr, it, ja, ko, nl, no, pl, pt, ru, sv, tr, zh"
_EVERYDAY_NAMES = {
    "AE": "UAE, Emirates",
    "CD": "DRC, DR Congo, Democratic Republic of Congo",
    "CI": "Ivory Coast",
    "CN": "PRC, Mainland China",
    "CV": "Cape Verde",
    "DE": "BRD, Bundesrepublik Deutschland",
    "GB": "UK, Great Britain, Britain, England, Scotland, Wales, Northern Ireland, Großbritannien, Angleterre",
    "IE": "Republic of Ireland, Éire",
    "KP": "DPRK, DPR Korea, N Korea",
    "KR": "Korea, S Korea",
    "MK": "Macedonia",
    "MM": "Burma",
    "MO": "Macau",
    "NL": "Holland",
    "PS": "Palestine",
    "SA": "KSA",
    "SZ": "Swaziland",
    "TL": "East Timor",
    "TR": "Turkey",
    "US": "America, EEUU, EE UU",
    "VA": "Vatican, Holy See",
    "XK": "XK, XKX, Kosovo",
}
_FILLERS = {"the", "of", "and"}
_BETWEEN_SPELLINGS = re.compile(r"[()/|]| - ")
_LONGEST = 100


def country_code(text: str) -> str | None:
    """The ISO 3166-1 alpha-2 code for a code or a name."""
    text = one_line(text)
    if len(text) > _LONGEST:
        return None
    if code := _look_up(text):
        return code
    # "Germany (DE)" and "Schweiz / Suisse" name one country twice.
    codes = {_look_up(part) for part in _BETWEEN_SPELLINGS.split(text) if part.strip()}
    return codes.pop() if len(codes) == 1 else None


@lru_cache(maxsize=1024)
def _look_up(name: str) -> str | None:
    key = _key(name)
    return _codes_and_english_names().get(key) or _foreign_names().get(key)


def _key(name: str) -> str:
    """Ignores word order, so that "Korea, North" is "North Korea"."""
    parts = ("saint" if word == "st" else word for word in words(name.replace(".", "")))
    return " ".join(sorted(part for part in parts if part not in _FILLERS)) or name.lower()  # AND is Andorra


@cache
def _codes_and_english_names() -> dict[str, str]:
    names = [(name, code) for code, spellings in _EVERYDAY_NAMES.items() for name in spellings.split(", ")]
    for country in pycountry.countries:
        names += [(name, country.alpha_2) for kind, name in country if kind not in ("numeric", "flag")]
    return {_key(name): code for name, code in [*_names_in("en"), *names]}


@cache
def _foreign_names() -> dict[str, str]:
    """Built on first need, since it loads every language. A name that two countries share is left out."""
    countries = defaultdict(set)
    for language in _LANGUAGES.split(", "):
        for name, code in _names_in(language):
            countries[_key(name)].add(code)
    return {key: codes.pop() for key, codes in countries.items() if len(codes) == 1}


def _names_in(language: str) -> list[tuple[str, str]]:
    names = Locale(language).territories
    return [(names[country.alpha_2], country.alpha_2) for country in pycountry.countries if country.alpha_2 in names]
