"""Every version of the policy, and which one is active."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.policy.files import Draft
from app.store.database import Database
from app.store.tables import policy_activations, policy_versions
from app.store.transaction import Transaction
from pipeline.policy import Policy, parse_policy

_LATEST = select(policy_activations).order_by(policy_activations.c.id.desc()).limit(1)
_LATEST_FROM_A_FILE = _LATEST.where(policy_activations.c.file.is_not(None))


async def keep(store: Database | Transaction, draft: Draft) -> None:
    row = {"version": draft.policy.version, "text": draft.text, "lists": draft.lists, "created_at": datetime.now(UTC)}
    await store.run(insert(policy_versions).values(row).on_conflict_do_nothing())


async def activate(transaction: Transaction, version: str, author: str, file: Path | None = None) -> None:
    row = {"version": version, "file": file and str(file), "author": author, "activated_at": datetime.now(UTC)}
    await transaction.run(insert(policy_activations).values(row))


async def apply_if_changed(database: Database, draft: Draft, file: Path, author: str) -> bool:
    """A file that is as it was when last applied changes nothing, so a restart leaves a rollback in place."""
    async with database.transaction() as transaction:
        await transaction.lock("policy")
        last = (await transaction.run(_LATEST_FROM_A_FILE)).first()
        if last and last.version == draft.policy.version:
            return False
        await keep(transaction, draft)
        await activate(transaction, draft.policy.version, author, file)
    return True


async def active_version(database: Database) -> str | None:
    latest = (await database.run(_LATEST)).first()
    return latest.version if latest else None


async def last_file(database: Database) -> Path | None:
    latest = (await database.run(_LATEST_FROM_A_FILE)).first()
    return Path(latest.file) if latest else None


async def load(database: Database, version: str) -> Policy:
    stored = (await database.run(select(policy_versions).filter_by(version=version))).one()
    return await asyncio.to_thread(parse_policy, stored.text, f"policy {version}", stored.lists.__getitem__)
