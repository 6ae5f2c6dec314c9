"""The review queue, spot checks, and the answers to both."""

from uuid import UUID

from litestar import Router, get, post
from litestar.params import FromPath, JSONBody

from app.audit.decision import Decision
from app.audit.guards import READERS
from app.http.injection import Wired
from app.http.queries import Cursor, Limit, refuse_unknown_filters
from app.keys.guards import OPS, KeyedRequest
from app.review import queue, service, spot_checks
from app.review.quality import Quality, quality
from app.review.spot_checks import Checked, SpotCheck
from app.store.pages import Page, first_page
from pipeline.review import Review


@post("/decisions/{decision_id:uuid}/review", status_code=200, summary="Settle or overturn a decision", guards=OPS)
async def review_decision(
    request: KeyedRequest, services: Wired, decision_id: FromPath[UUID], data: JSONBody[Review]
) -> Decision:
    """Answers with the decision that supersedes it. One that is superseded already is a 409."""
    return await service.answer(services.router, decision_id, data, request.user.name)


@post("/decisions/{decision_id:uuid}/check", status_code=200, summary="Spot-check a decision", guards=OPS)
async def check_decision(
    request: KeyedRequest, services: Wired, decision_id: FromPath[UUID], data: JSONBody[SpotCheck]
) -> Checked:
    """Records the right answers, and changes nothing for the lead. A second check is a 409."""
    return await spot_checks.check(services.database, decision_id, data, request.user.name)


@get("/review/queue", summary="What waits for a reviewer", guards=READERS, before_request=refuse_unknown_filters)
async def review_queue(
    services: Wired,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Decision]:
    """Oldest first."""
    found = [entry.decision for entry in await queue.waiting(services.database, cursor, limit + 1)]
    return first_page(found, limit)


@get(
    "/review/spot-checks", summary="What is offered for a check", guards=READERS, before_request=refuse_unknown_filters
)
async def offered_checks(services: Wired, limit: Limit = 50) -> Page[Decision]:
    """Newest first. Each leaves the list once it is checked."""
    offered = await spot_checks.offered(services.database, services.policies.active, limit)
    return Page([entry.decision for entry in offered], None)


@get("/review/quality", summary="Precision and calibration over time", guards=READERS)
async def review_quality(services: Wired) -> Quality:
    return await quality(services.database)


routes = Router(
    "/v1",
    route_handlers=[review_decision, check_decision, review_queue, offered_checks, review_quality],
    tags=["review"],
)
