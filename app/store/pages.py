"""A list that is read a page at a time, newest first."""

from typing import Any, Generic, TypeVar
from uuid import UUID

import msgspec
from sqlalchemy import Select

from app.store.database import Database

T = TypeVar("T")


class Page(msgspec.Struct, Generic[T]):
    items: list[T]
    next: UUID | None


async def page_of(database: Database, kind: type[T], query: Select[Any], cursor: UUID | None, limit: int) -> Page[T]:
    by = query.selected_columns.id
    after = [by < cursor] if cursor else []
    rows = (await database.run(query.where(*after).order_by(by.desc()).limit(limit + 1))).all()
    items = [msgspec.convert(row, kind, from_attributes=True) for row in rows[:limit]]
    return Page(items, rows[limit - 1].id if len(rows) > limit else None)
