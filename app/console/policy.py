"""The policy: editing, checking, replaying and applying a draft, and going back."""

import asyncio
from typing import Any

from litestar import Response, Router, get, post
from litestar.params import FromPath, URLEncodedBody
from litestar.response import Redirect, Template
from msgspec import Struct

from app.console.drafts import read_draft
from app.console.guards import OPS
from app.console.pages import done, note_reading, page
from app.console.periods import Period, start_of
from app.errors import RefusedError
from app.http.injection import Wired
from app.keys.guards import KeyedRequest
from app.model import versions as model_versions
from app.policy import checks, diffs, service, versions
from app.policy.files import Draft
from app.policy.replay import replay
from app.policy.versions import Stored
from app.store.database import Database
from app.wiring import Services
from pipeline.policy.slips import Slip

MOST_VERSIONS = 20
MOST_EXAMPLES = 20


class Edit(Struct):
    text: str
    based_on: str
    period: Period = "30d"
    reason: str = ""

    def __post_init__(self) -> None:
        self.text = self.text.replace("\r\n", "\n")  # As every browser sends a line's end.


class Rollback(Struct):
    reason: str = ""


@get()
async def edit_policy(services: Wired) -> Template:
    active = await _active(services)
    return await _editor(services, Edit(active.text, active.version))


@post("/check", guards=OPS)
async def check_draft(services: Wired, data: URLEncodedBody[Edit]) -> Template:
    try:
        draft = await _draft(services, data)
    except RefusedError as refusal:
        return await _editor(services, data, refusal=refusal)
    return await _editor(services, data, draft)


@post("/replay", guards=OPS)
async def replay_draft(request: KeyedRequest, services: Wired, data: URLEncodedBody[Edit]) -> Template:
    try:
        draft = await _draft(services, data)
    except RefusedError as refusal:
        return await _editor(services, data, refusal=refusal)
    await note_reading(request)
    found = await replay(services.database, draft, start_of(data.period), MOST_EXAMPLES)
    return await _editor(services, data, draft, replay=found)


@post("/apply", guards=OPS)
async def apply_draft(request: KeyedRequest, services: Wired, data: URLEncodedBody[Edit]) -> Response[Any]:
    try:
        draft = await _draft(services, data)
        await service.apply(services.database, draft, request.user.name, data.reason, based_on=data.based_on)
    except RefusedError as refusal:
        return await _editor(services, data, refusal=refusal)
    return _now_active(request, draft.policy.version)


@get("/versions/{version:str}")
async def read_version(services: Wired, version: FromPath[str]) -> Template:
    stored, active = await versions.stored(services.database, version), await _active(services)
    activations = [one for one in await service.history(services.database) if one.version == version]
    diff = list(diffs.diff(active, stored))
    return page("version", stored=stored, active=active, diff=diff, activations=activations[:MOST_VERSIONS])


@post("/versions/{version:str}", guards=OPS)
async def roll_back(
    request: KeyedRequest, services: Wired, version: FromPath[str], data: URLEncodedBody[Rollback]
) -> Redirect:
    return _now_active(request, await service.roll_back(services.database, version, request.user.name, data.reason))


async def _active(services: Services) -> Stored:
    """From the database, since this replica may be a moment behind a change that was just made."""
    version = await versions.active_version(services.database) or services.policies.active.version
    return await versions.stored(services.database, version)


async def _draft(services: Services, edit: Edit) -> Draft:
    return await asyncio.to_thread(read_draft, edit.text, await _active(services), services.policies.deciders)


async def _editor(services: Services, edit: Edit, draft: Draft | None = None, **outcome: Any) -> Template:
    database, active = services.database, await _active(services)
    if draft:
        outcome |= {"warnings": await _warnings(database, draft), "diff": list(diffs.diff(active, Stored.of(draft)))}
    return page(
        "policy",
        edit=edit,
        draft=draft,
        active=active,
        history=(await service.history(database))[:MOST_VERSIONS],
        file_behind=await versions.file_behind(database),
        file_refused=services.policies.refused,
        **outcome,
    )


async def _warnings(database: Database, draft: Draft) -> list[Slip]:
    bundle = await model_versions.load_active(database)
    return await asyncio.to_thread(checks.warnings, draft.policy, bundle.manifest)


def _now_active(request: KeyedRequest, version: str) -> Redirect:
    return done(request, f"Version {version} is active. New leads follow it within two seconds.", "/policy")


routes = [
    Router("/policy", route_handlers=[edit_policy, check_draft, replay_draft, apply_draft, read_version, roll_back])
]
