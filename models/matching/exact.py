"""The exact match, which needs no weights."""

from models.matching.name_comparison import CONFLICTS, compare_names
from models.matching.profile import profile_of
from pipeline.lead import Contact


def same_mailbox(a: Contact, b: Contact) -> bool:
    """Whether both write from one mailbox, and their names do not conflict.

    A missing name, a nickname, an initial, a typo or a swapped order is no conflict. So at `info@`, a nameless repeat
    is the same sender, while two different names are two people.
    """
    one, other = profile_of(a), profile_of(b)
    if not (one.address and other.address and one.address.mailbox == other.address.mailbox):
        return False
    return not (one.name and other.name) or CONFLICTS.isdisjoint(compare_names(one.name, other.name))
