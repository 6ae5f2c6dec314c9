"""A CRM's record of a person, and what we write to it, in no vendor's words."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class Marks(Struct, frozen=True, kw_only=True):
    """What Leadgate keeps on a record. None is unsaid: it is neither news when read nor a change when written."""

    owner_id: str | None = None
    opted_out: bool | None = None
    action: str | None = None
    reason: str | None = None
    duplicate_of: str | None = None

    def beyond(self, held: "Marks") -> "Marks":
        """Those that a record does not hold yet. A write that changes nothing would still be echoed."""
        names = [name for name in self.__struct_fields__ if getattr(self, name) != getattr(held, name)]
        return Marks(**{name: getattr(self, name) for name in names})

    def named(self, names: dict[str, str]) -> dict[str, Any]:
        """Under a vendor's names for them."""
        return {theirs: value for ours, theirs in names.items() if (value := getattr(self, ours)) is not None}


class CrmRecord(Struct, frozen=True, kw_only=True):
    id: str
    fields: dict[str, Any]
    """Under the CRM's own names."""
    marks: Marks
    created_at: datetime | None = None
    modified_at: datetime | None = None
    former_ids: tuple[str, ...] = ()
    """Those of the records that the CRM has merged into this one."""
    is_read_only: bool = False

    @property
    def ids(self) -> list[str]:
        return [self.id, *self.former_ids]


def author(crm: str) -> str:
    """Whom the log names for a change that was made in this CRM."""
    return f"crm:{crm}"
