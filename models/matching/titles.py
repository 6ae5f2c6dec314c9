"""Whether two job titles could describe one job."""

from models.matching.findings import Finding
from models.matching.spelling import words_of

_LONGEST_TITLE = 200
_SPELT_OUT = {
    "ceo": "executive",
    "cfo": "finance",
    "cio": "it",
    "cmo": "marketing",
    "coo": "operations",
    "cto": "technology",
    "financial": "finance",
    "hr": "human resources",
    "md": "managing",
    "ops": "operations",
    "purchasing": "procurement",
}
# A promotion changes the rank and keeps the field.
_RANKS = frozenset(
    {"and", "chief", "co", "de", "director", "head", "lead", "manager", "mgr", "of", "officer", "president"}
    | {"senior", "sr", "the", "vice", "vp"}
)
_STEM = 5


def title_words(title: str) -> frozenset[str]:
    """The stems of the words that name the field of work."""
    words = {part for word in words_of(title[:_LONGEST_TITLE]) for part in _SPELT_OUT.get(word, word).split()}
    return frozenset(word[:_STEM] for word in words - _RANKS)


def compare_titles(a: frozenset[str], b: frozenset[str]) -> Finding:
    return Finding.OTHER_TITLE if a.isdisjoint(b) else Finding.SAME_TITLE
