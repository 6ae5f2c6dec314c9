"""What two names have in common."""

from collections.abc import Collection, Iterator

from models.matching.findings import Finding
from models.matching.first_names import compare_first_names
from models.matching.names import Name
from models.matching.spelling import one_slip_apart, sound_of, without_umlauts
from models.matching.vocabulary import COMMON_SURNAMES, SURNAMES_WRITTEN_FIRST

Words = tuple[str, ...]

FIRST_NAMES_AGREE = frozenset({Finding.SAME_FIRST_NAME, Finding.FIRST_NAME_RESPELT, Finding.NICKNAME})
SURNAMES_AGREE = frozenset({Finding.SAME_SURNAME, Finding.SURNAME_RESPELT, Finding.PART_OF_SURNAME})
TWO_PEOPLE = frozenset(
    {Finding.OTHER_FIRST_NAME, Finding.RELATED_FIRST_NAME, Finding.OTHER_MIDDLE_NAME, Finding.OTHER_STYLE}
)
CONFLICTS = TWO_PEOPLE | {Finding.OTHER_SURNAME, Finding.OTHER_SINGLE_NAME}
"""A new surname conflicts too, though it may be one person's."""


def compare_names(a: Name, b: Name) -> list[Finding]:
    if a.han and b.han and a.han != b.han and a.words == b.words:
        return [Finding.RELATED_FIRST_NAME]
    # A fixed order makes the comparison symmetric.
    short, long = sorted((a.words, b.words), key=lambda words: (len(words), words))
    found = _compare_words(short, long)
    if not SURNAMES_AGREE.isdisjoint(found) and _has_common_surname(short, long):
        found.append(Finding.COMMON_SURNAME)
    return [*found, *_compare_styles(a, b)]


def whole_name_agrees(found: Collection[Finding]) -> bool:
    """Both the first name and the surname, by more than an initial."""
    return CONFLICTS.isdisjoint(found) and not (FIRST_NAMES_AGREE.isdisjoint(found) or SURNAMES_AGREE.isdisjoint(found))


def _compare_words(short: Words, long: Words) -> list[Finding]:
    if short != long and "".join(short) == "".join(long):  # Xiaoming and Xiao Ming, Vanderberg and van der Berg
        return [Finding.SAME_FIRST_NAME, Finding.SAME_SURNAME]
    if len(short) == 1:
        return [_compare_single(short[0], long)]
    as_written = _compare_in_order(short, long)
    if not CONFLICTS.isdisjoint(as_written):
        for one, other in _reorderings(short, long):
            swapped = _compare_in_order(one, other)
            if CONFLICTS.isdisjoint(swapped) and not SURNAMES_AGREE.isdisjoint(swapped):
                return [*swapped, Finding.SWAPPED_NAMES]
    return as_written


def _reorderings(short: Words, long: Words) -> Iterator[tuple[Words, Words]]:
    """Either name may have been written with the surname first."""
    yield (*short[1:], short[0]), long
    yield short, (*long[1:], long[0])
    if len(long) > 2:
        yield short, (long[-1], *long[:-1])


def _compare_single(word: str, other: Words) -> Finding:
    """A lone word may be a first name or a surname."""
    as_first_name = compare_first_names(word, other[0])
    if as_first_name not in CONFLICTS:
        return as_first_name
    if len(other) == 1:
        return Finding.OTHER_SINGLE_NAME if as_first_name is Finding.OTHER_FIRST_NAME else as_first_name
    as_surname = _compare_surnames((word,), other[1:])
    return as_first_name if as_surname in CONFLICTS else as_surname


def _compare_in_order(a: Words, b: Words) -> list[Finding]:
    found = [compare_first_names(a[0], b[0]), _compare_surnames(a[1:], b[1:])]
    if len(a) > 2 and len(b) > 2 and found[1] is not Finding.PART_OF_SURNAME:
        agree = any(compare_first_names(one, other) not in CONFLICTS for one in a[1:-1] for other in b[1:-1])
        found.append(Finding.SAME_MIDDLE_NAME if agree else Finding.OTHER_MIDDLE_NAME)
    return found


def _compare_surnames(a: Words, b: Words) -> Finding:
    """Each side has all the words after the first name."""
    one, other = a[-1], b[-1]
    if len(one) == 1 or len(other) == 1:
        return Finding.SURNAME_INITIAL if one[0] == other[0] else Finding.OTHER_SURNAME
    if one == other or without_umlauts(one) == without_umlauts(other) or "".join(a) == "".join(b):
        return Finding.SAME_SURNAME
    if (one in b or other in a) and (len(a) != len(b) or sorted(a) == sorted(b)):
        return Finding.PART_OF_SURNAME
    if one_slip_apart(one, other) or sound_of(one) == sound_of(other):
        both_are_surnames = one in COMMON_SURNAMES and other in COMMON_SURNAMES  # Jensen and Jansen
        return Finding.OTHER_SURNAME if both_are_surnames else Finding.SURNAME_RESPELT
    return Finding.OTHER_SURNAME


def _has_common_surname(a: Words, b: Words) -> bool:
    if a[0] in SURNAMES_WRITTEN_FIRST:
        return True
    return any(word in COMMON_SURNAMES or without_umlauts(word) in COMMON_SURNAMES for word in (a[-1], b[-1]))


def _compare_styles(a: Name, b: Name) -> Iterator[Finding]:
    if a.sex and b.sex and a.sex != b.sex:
        yield Finding.OTHER_STYLE
    elif a.generation != b.generation:
        yield Finding.OTHER_STYLE if a.generation and b.generation else Finding.ONE_GENERATION
