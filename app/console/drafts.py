"""A policy as typed into the editor."""

import re
from collections.abc import Collection

from app.errors import InvalidError
from app.policy.files import Draft
from app.policy.versions import Stored
from pipeline.policy import PolicyError, parse_policy

_FILE = "draft"
_PLACE = re.compile(rf"{_FILE}(?::(\d+))?: ")


class DraftError(InvalidError):
    def __init__(self, fault: PolicyError) -> None:
        place = _PLACE.match(str(fault))  # A fault in a list keeps the name of its file.
        super().__init__(str(fault)[place.end() if place else 0 :])
        self.line = int(place[1]) if place and place[1] else None


def read_draft(text: str, active: Stored, deciders: Collection[str]) -> Draft:
    """It can name only the list files that the active version has stored, and so reads no file of the server."""
    lists: dict[str, str] = {}

    def read_list(name: str) -> str:
        if name not in active.lists:
            raise OSError("the console can use only the list files of the active policy")
        return lists.setdefault(name, active.lists[name])

    try:
        return Draft(parse_policy(text, _FILE, read_list, deciders), text, lists)
    except PolicyError as fault:
        raise DraftError(fault) from None
