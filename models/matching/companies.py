"""Company names, and whether two people work for one company."""

from functools import lru_cache

from cleanco.clean import prepare_default_terms

from models.matching.findings import Finding
from models.matching.spelling import one_slip_apart, without_umlauts, words_of

STEM = 4
"""Names count as alike only if they share this many first letters, which match keys rely on."""

_LONGEST_NAME = 160
_FILLERS = frozenset({"the", "and"})
_LEGAL_PREFIXES = frozenset({"ab", "oy", "ooo", "pt", "sarl", "sia", "uab"})
# cleanco's own `basename` tries each suffix in turn, which would be a tenth of the cost of an import.
_LEGAL_SUFFIXES = frozenset(tuple(words) for _, words in prepare_default_terms())
_NO_COMPANY = frozenset(
    {
        *("na", "no", "nil", "none", "null", "nocompany", "notapplicable", "notprovided", "unknown", "tbd", "test"),
        *("company", "mycompany", "confidential", "stealth", "startup", "home", "me", "myself", "self"),
        *("freelance", "freelancer", "independent", "individual", "personal", "privat", "private", "selfemployed"),
        *("retired", "student", "unemployed", "autonomo", "particular", "particulier", "selbststandig"),
    }
)


@lru_cache(maxsize=16_384)
def company_key(name: str) -> str | None:
    """One key for "Veldt GmbH" and "VELDT". None for what names no company, such as "n/a" or "Self-employed"."""
    words = words_of(name[:_LONGEST_NAME].replace(".", ""))
    if "".join(words) in _NO_COMPANY:
        return None
    words = [word for word in words if word not in _FILLERS]
    if len(words) > 1 and words[0] in _LEGAL_PREFIXES:
        del words[0]
    return without_umlauts("".join(_without_suffixes(tuple(words))))[:_LONGEST_NAME] or None


def _without_suffixes(words: tuple[str, ...]) -> tuple[str, ...]:
    """Suffixes come in layers ("GmbH & Co. KG"). The first word stays, as a company may be named like one ("SAS")."""
    start = next((start for start in range(1, len(words)) if words[start:] in _LEGAL_SUFFIXES), None)
    return _without_suffixes(words[:start]) if start else words


def domain_key(domain: str) -> str:
    """The key that the company would have if it were named like its domain."""
    return without_umlauts("".join(words_of(domain.partition(".")[0])))


def compare_companies(a: frozenset[str], b: frozenset[str]) -> Finding:
    """Each side has the keys of its company name, work address and website."""
    if not a.isdisjoint(b):
        return Finding.SAME_COMPANY
    return Finding.SIMILAR_COMPANY if any(_alike(one, other) for one in a for other in b) else Finding.OTHER_COMPANY


def _alike(a: str, b: str) -> bool:
    return a[:STEM] == b[:STEM] and (a.startswith(b) or b.startswith(a) or one_slip_apart(a, b))
