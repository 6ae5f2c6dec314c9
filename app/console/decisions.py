"""One decision: what was decided, why, and what came of it."""

from typing import Any
from uuid import UUID

from litestar import Response, get, post
from litestar.params import FromPath, URLEncodedBody
from litestar.response import Template

from app.audit import log
from app.console.answers import Answer
from app.console.guards import OPS
from app.console.pages import done, note_reading, page
from app.deciders.calls import calls_for
from app.errors import RefusedError
from app.http.injection import Wired
from app.keys.guards import KeyedRequest
from app.llm.briefs import brief_of
from app.policy import versions
from app.sinks import service as deliveries
from app.wiring import Services

MOST_LISTED = 50


@get("/decisions/{decision_id:uuid}")
async def read_decision(request: KeyedRequest, services: Wired, decision_id: FromPath[UUID]) -> Template:
    return await _page(request, services, decision_id)


@post("/decisions/{decision_id:uuid}", guards=OPS)
async def change_decision(
    request: KeyedRequest, services: Wired, decision_id: FromPath[UUID], data: URLEncodedBody[Answer]
) -> Response[Any]:
    try:
        decision = await data.give(services, decision_id, request.user.name)
    except RefusedError as refusal:
        return await _page(request, services, decision_id, refusal, data)
    return done(request, "Your answer is logged as this new decision.", f"/decisions/{decision.id}")


async def _page(
    request: KeyedRequest,
    services: Services,
    decision_id: UUID,
    refusal: RefusedError | None = None,
    sent: Answer | None = None,
) -> Template:
    database = services.database
    decision, details = await log.find(database, decision_id)
    await note_reading(request, decision_id)
    return page(
        "decision",
        refusal=refusal,
        sent=sent,
        decision=decision,
        details=details,
        policy=await versions.load(database, decision.policy_version),
        teams=services.policies.active.teams,
        course=(await log.page(database, log.Filters(lead_id=decision.lead_id), None, MOST_LISTED)).items,
        deliveries=(await deliveries.listed(database, None, MOST_LISTED, decision_id=decision_id)).items,
        calls=await calls_for(database, decision_id),
        brief=await brief_of(database, decision.lead_id),
    )


routes = [read_decision, change_decision]
