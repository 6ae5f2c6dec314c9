"""Every version of the policy, and which one is active."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Row, select
from sqlalchemy.dialects.postgresql import insert

from app.errors import NotFoundError
from app.policy.files import Draft
from app.store.database import Database
from app.store.tables import policy_activations, policy_versions
from app.store.transaction import Transaction
from pipeline.policy import Policy, parse_policy

_LATEST = select(policy_activations).order_by(policy_activations.c.id.desc()).limit(1)
_LATEST_FROM_A_FILE = _LATEST.where(policy_activations.c.file.is_not(None))


@dataclass(frozen=True)
class Stored:
    """The texts of a version. Unlike a Policy, they can be sent to another process."""

    version: str
    text: str = field(compare=False)
    lists: dict[str, str] = field(compare=False)

    @classmethod
    def of(cls, draft: Draft) -> Self:
        return cls(draft.policy.version, draft.text, draft.lists)


async def keep(store: Database | Transaction, draft: Draft) -> None:
    row = {"version": draft.policy.version, "text": draft.text, "lists": draft.lists, "created_at": datetime.now(UTC)}
    await store.run(insert(policy_versions).values(row).on_conflict_do_nothing())


async def activate(
    transaction: Transaction,
    version: str,
    author: str,
    *,
    file: Path | None = None,
    reason: str | None = None,
    is_rollback: bool = False,
) -> None:
    """`file` is given only for the watched one."""
    row = {"version": version, "file": file and str(file), "author": author, "reason": reason}
    await transaction.run(
        insert(policy_activations).values(**row, is_rollback=is_rollback, activated_at=datetime.now(UTC))
    )


async def apply_if_changed(database: Database, draft: Draft, file: Path, author: str) -> None:
    """A file that is as it was when last applied changes nothing, so a restart leaves a rollback in place."""
    async with database.transaction() as transaction:
        await transaction.lock("policy")
        last = await last_from_a_file(transaction)
        if last is None or last.version != draft.policy.version:
            await keep(transaction, draft)
            await activate(transaction, draft.policy.version, author, file=file)


async def active_version(store: Database | Transaction) -> str | None:
    latest = (await store.run(_LATEST)).first()
    return latest.version if latest else None


async def last_from_a_file(store: Database | Transaction) -> Row[Any] | None:
    return (await store.run(_LATEST_FROM_A_FILE)).first()


async def last_file(database: Database) -> Path | None:
    latest = await last_from_a_file(database)
    return Path(latest.file) if latest else None


async def file_behind(database: Database) -> Path | None:
    """The watched file, if a version from elsewhere has displaced it. Its next edit will displace that in turn."""
    latest = await last_from_a_file(database)
    return Path(latest.file) if latest and latest.version != await active_version(database) else None


async def stored(store: Database | Transaction, version: str) -> Stored:
    row = (await store.run(select(policy_versions).filter_by(version=version))).first()
    if row is None:
        raise NotFoundError(f'There is no policy version "{version}". `leadgate policy history` lists them.')
    return Stored(row.version, row.text, row.lists)


@lru_cache(maxsize=4)
def parsed(texts: Stored) -> Policy:
    return parse_policy(texts.text, f"policy {texts.version}", texts.lists.__getitem__)


async def load(database: Database, version: str) -> Policy:
    return await asyncio.to_thread(parsed, await stored(database, version))
