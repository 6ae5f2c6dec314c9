"""UUIDs of version 7, which sort by time. The log pages and filters by them."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement

from app.errors import InvalidError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def first_id_at(moment: datetime) -> UUID:
    """Sorts before every id of this microsecond, and after all earlier ones."""
    milliseconds, microseconds = divmod(max(moment - _EPOCH, timedelta()) // timedelta(microseconds=1), 1000)
    return UUID(int=milliseconds << 80 | 7 << 76 | microseconds << 64 | 1 << 63)


def in_period(ids: ColumnElement[Any], since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    if since and until and since >= until:
        raise InvalidError("since must be before until.")
    return [*([ids >= first_id_at(since)] if since else []), *([ids < first_id_at(until)] if until else [])]


def new_id(moment: datetime | None = None) -> UUID:
    return UUID(int=first_id_at(moment or datetime.now(UTC)).int | secrets.randbits(62))
