"""Trained models, and which one is active. The starter model ships with Leadgate and is not stored."""

from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.errors import ConflictError, NotFoundError
from app.store.database import Database
from app.store.tables import model_activations, model_versions
from models.local.bundle import Bundle, Manifest

STARTER = "starter"

_ACTIVE = select(model_activations.c.version).order_by(model_activations.c.id.desc()).limit(1)


class Listed(NamedTuple):
    version: str
    created_at: datetime
    note: str


async def keep(database: Database, bundle: Bundle, note: str) -> None:
    row = {
        "version": bundle.version,
        "manifest": msgspec.json.encode(bundle.manifest).decode(),
        "weights": bundle.weights,
        "note": note,
        "created_at": datetime.now(UTC),
    }
    await database.run(insert(model_versions).values(row).on_conflict_do_nothing())


async def listed(database: Database) -> list[Listed]:
    columns = model_versions.c
    rows = await database.run(select(columns.version, columns.created_at, columns.note).order_by(columns.created_at))
    return [Listed(*row) for row in rows]


async def load(database: Database, version: str) -> Bundle:
    if version == STARTER:
        return Bundle.read()
    stored = (await database.run(select(model_versions).filter_by(version=version))).first()
    if stored:
        return Bundle(msgspec.json.decode(stored.manifest, type=Manifest), stored.weights)
    if (starter := Bundle.read()).version == version:
        return starter
    raise NotFoundError(f'There is no model "{version}". `leadgate model list` shows them all.')


async def active_version(database: Database) -> str:
    return (await database.run(_ACTIVE)).scalar() or STARTER


async def load_active(database: Database) -> Bundle:
    return await load(database, await active_version(database))


async def activate(database: Database, version: str, author: str, *, is_rollback: bool = False) -> None:
    stored = version in {model.version for model in await listed(database)}
    row = {"version": version if stored else None, "is_rollback": is_rollback, "author": author}
    await database.run(insert(model_activations).values(**row, activated_at=datetime.now(UTC)))


async def previous_version(database: Database) -> str:
    """Rolling back twice goes back two activations, not forth again."""
    stack = [STARTER]
    for activation in await database.run(select(model_activations).order_by(model_activations.c.id)):
        if activation.is_rollback:
            stack = stack[:-1] or [STARTER]
        elif (version := activation.version or STARTER) != stack[-1]:
            stack.append(version)
    if len(stack) < 2:
        raise ConflictError("The starter model is active, and none came before it.")
    return stack[-2]
