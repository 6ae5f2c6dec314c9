"""/v1/people, /v1/merges and /v1/reroute."""

from typing import Annotated
from uuid import UUID

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct

from app.audit.access import note_access
from app.audit.decision import Decision
from app.audit.guards import READERS
from app.http.injection import Wired
from app.http.queries import refuse_unknown_filters
from app.keys.guards import OPS, KeyedRequest
from app.people import service
from app.people.history import History, find_people, history
from app.privacy.endpoints import erase_person, export_person
from app.routing.endpoints import SOURCE


class People(Struct):
    items: list[History]


class MergeInto(Struct, forbid_unknown_fields=True):
    into: Annotated[UUID, Meta(description="The person who keeps their id and their owner.")]


class Reroute(Struct, forbid_unknown_fields=True):
    owner: str
    apply: Annotated[bool, Meta(description="False is a preview, which changes nothing.")] = False


class Rerouted(Struct):
    applied: bool
    items: list[Decision]


@get("/people", guards=READERS, summary="Look up people", before_request=refuse_unknown_filters)
async def look_up(
    request: KeyedRequest,
    services: Wired,
    email: FromQuery[str | None] = None,
    external_id: FromQuery[str | None] = None,
    source: FromQuery[str] = SOURCE,
) -> People:
    """By e-mail address, which several people may share, or by a source's own id."""
    found = await find_people(services.database, email=email, source=source, external_id=external_id)
    for person_id in found:
        await note_access(services.database, request.user.name, "GET /v1/people", person_id)
    return People([await history(services.database, person_id) for person_id in found])


@get("/people/{person_id:uuid}", guards=READERS, summary="Read a person's history")
async def read_person(services: Wired, person_id: FromPath[UUID]) -> History:
    return await history(services.database, person_id)


@post("/people/{person_id:uuid}/merge", guards=OPS, status_code=200, summary="Merge a person into another")
async def merge(
    request: KeyedRequest, services: Wired, person_id: FromPath[UUID], data: JSONBody[MergeInto]
) -> History:
    return await service.merge(services.router, person_id, data.into, request.user.name)


@post("/merges/{merge_id:uuid}/undo", guards=OPS, status_code=200, summary="Undo a merge")
async def undo_merge(request: KeyedRequest, services: Wired, merge_id: FromPath[UUID]) -> People:
    """Answers with the person who came off, then the one who stays."""
    return People(await service.undo_merge(services.router, merge_id, request.user.name))


@post("/people/{person_id:uuid}/reassign", guards=OPS, status_code=200, summary="Give a person another owner")
async def reassign(
    request: KeyedRequest, services: Wired, person_id: FromPath[UUID], data: JSONBody[service.Reassignment]
) -> History:
    return await service.reassign(services.router, person_id, data, request.user.name)


@post("/people/{person_id:uuid}/consent", guards=OPS, status_code=200, summary="Record an opt-in or an opt-out")
async def consent(
    request: KeyedRequest, services: Wired, person_id: FromPath[UUID], data: JSONBody[service.ConsentChange]
) -> History:
    return await service.record_consent(services.router, person_id, data, request.user.name)


@post("/reroute", guards=OPS, status_code=200, summary="Re-route the leads of an owner who has left")
async def reroute(request: KeyedRequest, services: Wired, data: JSONBody[Reroute]) -> Rerouted:
    async with services.router.rehearsing(not data.apply) as router:
        return Rerouted(data.apply, [one async for one in service.reroute(router, data.owner, request.user.name)])


routes = Router(
    "/v1",
    route_handlers=[look_up, read_person, merge, undo_merge, reassign, consent, reroute, export_person, erase_person],
    tags=["people"],
)
