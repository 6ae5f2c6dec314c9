"""A list that is read a page at a time."""

from typing import Any, Generic, Protocol, TypeVar
from uuid import UUID

import msgspec
from sqlalchemy import Select

from app.store.database import Database


class _Identified(Protocol):
    id: UUID


T = TypeVar("T", bound=_Identified)


class Page(msgspec.Struct, Generic[T]):
    items: list[T]
    next: UUID | None


def first_page(found: list[T], limit: int) -> Page[T]:
    """`found` was read with a limit of one more, which tells whether a page follows."""
    return Page(found[:limit], found[limit - 1].id if len(found) > limit else None)


async def page_of(
    database: Database, kind: type[T], query: Select[Any], cursor: UUID | None, limit: int, **filters: object
) -> Page[T]:
    """Newest first. A filter that is None is left out."""
    columns = query.selected_columns
    given = [columns[name] == value for name, value in filters.items() if value is not None]
    after = [columns.id < cursor] if cursor else []
    rows = await database.run(query.where(*given, *after).order_by(columns.id.desc()).limit(limit + 1))
    return first_page([msgspec.convert(row, kind, from_attributes=True) for row in rows], limit)
