"""API keys. Only their hashes are stored."""

import hashlib
import secrets
import time
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.exc import IntegrityError

from app.errors import ConflictError, InvalidError, NotFoundError
from app.store.database import Database
from app.store.ids import new_id
from app.store.tables import api_keys
from app.store.transaction import Transaction

Role = Literal["ingest", "ops", "auditor", "admin"]

FIRST_KEY = "admin"
LONGEST_NAME = 100
TRUSTED_FOR = 1.0
"""Seconds for which a key is not looked up again, and so the longest that a revoked one still works."""

_IN_USE = api_keys.c.revoked_at.is_(None)
_BY_DIGEST = select(*api_keys.c["name", "role", "rate_limit"]).where(api_keys.c.digest == bindparam("digest"), _IN_USE)


class Caller(NamedTuple):
    name: str
    role: Role
    rate_limit: int | None


class ListedKey(NamedTuple):
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None
    rate_limit: int | None


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen: dict[str, tuple[Caller, float]] = {}

    async def caller(self, key: str) -> Caller | None:
        digest = _digest(key)
        if (seen := self._seen.get(digest)) and time.monotonic() < seen[1]:
            return seen[0]
        found = (await self._database.run(_BY_DIGEST, digest=digest)).first()
        if found is None:
            return None
        self._seen[digest] = Caller(*found), time.monotonic() + TRUSTED_FOR
        return Caller(*found)

    async def create(self, name: str, role: Role) -> str:
        if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
            raise InvalidError(f"A key's name is one line of 1 to {LONGEST_NAME} characters.")
        try:
            return await _add(self._database, name, role, _new_key())
        except IntegrityError:
            raise ConflictError(f'A key named "{name}" is in use. Revoke it, or choose another name.') from None

    async def revoke(self, name: str) -> None:
        if not await _revoke(self._database, name):
            raise _unknown(name)

    async def limit(self, name: str, per_minute: int | None) -> None:
        limited = update(api_keys).where(api_keys.c.name == name, _IN_USE).values(rate_limit=per_minute)
        if not (await self._database.run(limited)).rowcount:
            raise _unknown(name)

    async def listed(self) -> list[ListedKey]:
        columns = (api_keys.c[field] for field in ListedKey._fields)
        return [ListedKey(*row) for row in await self._database.run(select(*columns).order_by(api_keys.c.id))]

    async def ensure_first(self, chosen: str | None) -> str | None:
        """Returns a key that it had to make up, which can be shown this once. A newly chosen one replaces the last."""
        async with self._database.transaction() as transaction:
            await transaction.lock("first key")
            stored = (await transaction.run(select(api_keys))).all()
            if chosen and all(key.digest != _digest(chosen) for key in stored):
                await _revoke(transaction, FIRST_KEY)
                await _add(transaction, FIRST_KEY, "admin", chosen)
            elif not any(key.role == "admin" or key.name == FIRST_KEY for key in stored):
                return await _add(transaction, FIRST_KEY, "admin", _new_key())
        return None


async def _add(store: Database | Transaction, name: str, role: Role, key: str) -> str:
    row = {"id": new_id(), "name": name, "role": role, "digest": _digest(key), "created_at": datetime.now(UTC)}
    await store.run(insert(api_keys).values(row))
    return key


async def _revoke(store: Database | Transaction, name: str) -> bool:
    revoked = update(api_keys).where(api_keys.c.name == name, _IN_USE).values(revoked_at=datetime.now(UTC))
    return bool((await store.run(revoked)).rowcount)


def _unknown(name: str) -> NotFoundError:
    return NotFoundError(f'No key named "{name}" is in use. `leadgate keys list` shows them all.')


def _new_key() -> str:
    return f"lg_{secrets.token_hex(20)}"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
