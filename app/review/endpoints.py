"""POST /v1/decisions/{id}/review."""

from uuid import UUID

from litestar import Router, post
from litestar.params import FromPath, JSONBody

from app.audit.decision import Decision
from app.http.injection import Wired
from app.keys.guards import KeyedRequest, allow
from app.review import service
from pipeline.review import Review


@post("/{decision_id:uuid}/review", status_code=200, summary="Settle or overturn a decision")
async def review_decision(
    request: KeyedRequest, services: Wired, decision_id: FromPath[UUID], data: JSONBody[Review]
) -> Decision:
    """Answers with the decision that supersedes it. One that is superseded already is a 409."""
    return await service.answer(services.router, decision_id, data, request.user.name)


routes = Router("/v1/decisions", route_handlers=[review_decision], guards=allow("ops"), tags=["decisions"])
