"""A person's history, and the corrections that ops make to it."""

from collections.abc import Awaitable
from typing import Annotated, Any, Literal
from uuid import UUID

from litestar import Response, Router, get, post
from litestar.params import FromPath, URLEncodedBody
from litestar.response import Template
from msgspec import Meta, Struct

from app.console.guards import OPS
from app.console.pages import done, note_reading, page
from app.errors import RefusedError
from app.http.injection import Wired
from app.keys.guards import KeyedRequest
from app.people import service
from app.people.history import history
from app.wiring import Services


class NewOwner(Struct):
    owner: str


class NewConsent(Struct):
    kind: Literal["opt_in", "opt_out"]
    source: Annotated[str, Meta(max_length=2000)]


@get()
async def read_person(request: KeyedRequest, services: Wired, person_id: FromPath[UUID]) -> Template:
    return await _page(request, services, person_id)


@post("/owner", guards=OPS)
async def reassign(
    request: KeyedRequest, services: Wired, person_id: FromPath[UUID], data: URLEncodedBody[NewOwner]
) -> Response[Any]:
    change = service.reassign(services.router, person_id, service.Reassignment(data.owner), request.user.name)
    return await _after(change, "This person and their leads have a new owner.", request, services, person_id)


@post("/consent", guards=OPS)
async def record_consent(
    request: KeyedRequest, services: Wired, person_id: FromPath[UUID], data: URLEncodedBody[NewConsent]
) -> Response[Any]:
    given = service.ConsentChange(data.kind, data.source)
    change = service.record_consent(services.router, person_id, given, request.user.name)
    return await _after(change, f"The {data.kind.replace('_', '-')} is recorded.", request, services, person_id)


@post("/merges/{merge_id:uuid}/undo", guards=OPS)
async def undo_merge(
    request: KeyedRequest, services: Wired, person_id: FromPath[UUID], merge_id: FromPath[UUID]
) -> Response[Any]:
    change = service.undo_merge(services.router, merge_id, request.user.name)
    return await _after(change, "The merge is undone. They are two people again.", request, services, person_id)


async def _after(
    change: Awaitable[object], notice: str, request: KeyedRequest, services: Services, person_id: UUID
) -> Response[Any]:
    try:
        await change
    except RefusedError as refusal:
        return await _page(request, services, person_id, refusal)
    return done(request, notice, f"/people/{person_id}")


async def _page(
    request: KeyedRequest, services: Services, person_id: UUID, refusal: RefusedError | None = None
) -> Template:
    person = await history(services.database, person_id)
    await note_reading(request, person.id)
    return page("person", refusal=refusal, person=person, owners=sorted(services.policies.active.members))


routes = [Router("/people/{person_id:uuid}", route_handlers=[read_person, reassign, record_consent, undo_merge])]
