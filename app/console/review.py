"""The review queue: one held lead at a time, beside those that wait behind it."""

from typing import Any
from uuid import UUID

from litestar import Response, Router, get, post
from litestar.params import FromPath, FromQuery, URLEncodedBody
from litestar.response import Template

from app.audit import log
from app.audit.decision import Decision, Entry
from app.console.answers import Answer
from app.console.guards import OPS
from app.console.pages import done, go_to, note_reading, page
from app.console.wording import became_of, called
from app.errors import RefusedError
from app.http.injection import Wired
from app.keys.guards import KeyedRequest
from app.people.history import History, history
from app.policy import versions
from app.review import queue
from app.store.database import Database
from app.wiring import Services

PAGE_SIZE = 25


@get()
async def oldest(request: KeyedRequest, services: Wired, after: FromQuery[UUID | None] = None) -> Response[Any]:
    if first := await queue.waiting(services.database, after, limit=1):
        return await _page(request, services, first[0], after)
    return go_to("/review") if after else page("review_empty")


@get("/{decision_id:uuid}")
async def chosen(
    request: KeyedRequest, services: Wired, decision_id: FromPath[UUID], after: FromQuery[UUID | None] = None
) -> Response[Any]:
    if not await _is_waiting(services.database, decision_id):
        return go_to("/review")
    return await _page(request, services, await log.entry(services.database, decision_id), after)


@post("/{decision_id:uuid}", guards=OPS)
async def settle(
    request: KeyedRequest,
    services: Wired,
    decision_id: FromPath[UUID],
    data: URLEncodedBody[Answer],
    after: FromQuery[UUID | None] = None,
) -> Response[Any]:
    """Goes on to the next lead, so that one which was skipped does not come straight back."""
    database, same_page = services.database, f"?after={after}" if after else ""
    entry = await log.entry(database, decision_id)
    try:
        decision = await data.give(services, decision_id, request.user.name)
    except RefusedError as refusal:
        settled = await log.is_superseded(database, decision_id)
        return await _page(request, services, entry, after, refusal=refusal, sent=data, settled=settled)
    if await _is_waiting(database, decision.id):
        notice = "Your answer is logged. This lead is still held, for the reason below."
        return done(request, notice, f"/review/{decision.id}{same_page}")
    following = await queue.waiting(database, decision_id, limit=1)
    path = f"/review/{following[0].decision.id}{same_page}" if following else "/review"
    return done(request, f"{called(entry.details.facts.lead)[:60]}: {became_of(decision)}.", path)


async def _page(
    request: KeyedRequest, services: Services, entry: Entry, after: UUID | None, **outcome: Any
) -> Template:
    database, decision = services.database, entry.decision
    listed = await queue.waiting(database, after, PAGE_SIZE + 1)
    await note_reading(request, decision.id)
    return page(
        "review",
        decision=decision,
        details=entry.details,
        twin=await _twin(database, decision),
        policy=await versions.load(database, decision.policy_version),
        teams=services.policies.active.teams,
        listed=listed[:PAGE_SIZE],
        has_more=len(listed) > PAGE_SIZE,
        after=after,
        **outcome,
    )


async def _is_waiting(database: Database, decision_id: UUID) -> bool:
    return bool((await log.page(database, log.Filters(id=decision_id, held=True), None, limit=1)).items)


async def _twin(database: Database, decision: Decision) -> History | None:
    """The person whom the lead may be, unless they have been erased."""
    if decision.duplicate and decision.duplicate.doubtful:
        twin = await history(database, decision.duplicate.person_id)
        return None if twin.erased_at else twin
    return None


routes = [Router("/review", route_handlers=[oldest, chosen, settle])]
