"""Changing the policy on purpose: applying a draft, going back, and seeing what has changed."""

from datetime import datetime

import msgspec
from msgspec import Struct
from sqlalchemy import select

from app.errors import ConflictError, InvalidError
from app.policy import versions
from app.policy.files import Draft
from app.store.database import Database
from app.store.tables import policy_activations
from app.store.transaction import Transaction
from pipeline.normalising.text import storable

LONGEST_REASON = 2000


class Activation(Struct):
    version: str
    activated_at: datetime
    author: str
    reason: str | None
    file: str | None
    """The watched file, when it was saved."""
    is_rollback: bool

    @property
    def how(self) -> str:
        return "rolled back" if self.is_rollback else f"saved {self.file}" if self.file else "applied"


async def apply(database: Database, draft: Draft, author: str, reason: str | None, based_on: str | None = None) -> None:
    """With `based_on`, it is refused if another version has become active since that one."""
    async with database.transaction() as transaction:
        await transaction.lock("policy")
        if based_on and based_on != (active := await versions.active_version(transaction)):
            raise ConflictError(f"The policy has become version {active} since this draft was begun. Start from that.")
        await versions.keep(transaction, draft)
        await versions.activate(transaction, draft.policy.version, author, reason=_checked(reason))


async def roll_back(database: Database, to: str | None, author: str, reason: str | None) -> str:
    """Returns the version that is now active: `to`, or else the one before."""
    async with database.transaction() as transaction:
        await transaction.lock("policy")
        version = (await versions.stored(transaction, to)).version if to else await previous_version(transaction)
        await versions.activate(transaction, version, author, reason=_checked(reason), is_rollback=True)
    return version


async def history(store: Database | Transaction) -> list[Activation]:
    """Newest first."""
    rows = await store.run(select(policy_activations).order_by(policy_activations.c.id.desc()))
    return [msgspec.convert(row, Activation, from_attributes=True) for row in rows]


async def previous_version(store: Database | Transaction) -> str:
    """Rolling back twice goes back two versions, not forth again."""
    stack: list[str] = []
    for activation in reversed(await history(store)):
        while activation.is_rollback and activation.version in stack and stack[-1] != activation.version:
            stack.pop()
        if activation.version not in stack[-1:]:
            stack.append(activation.version)
    if len(stack) < 2:
        raise ConflictError("No version came before the active one.")
    return stack[-2]


def _checked(reason: str | None) -> str | None:
    if reason and len(reason) > LONGEST_REASON:
        raise InvalidError(f"The reason is over {LONGEST_REASON:,} characters. Shorten it.")
    return storable(reason or "").strip() or None
