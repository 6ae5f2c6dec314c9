"""POST /v1/leads."""

from typing import Annotated, Any

import structlog
from litestar import Request, Router, post
from litestar.openapi.spec import OpenAPIMediaType, OpenAPIType, Schema
from litestar.params import HeaderParameter, QueryParameter

from app.audit.decision import Decision
from app.http.bodies import MEDIA_TYPES, decoded, lead_fields
from app.http.docs import described
from app.http.injection import Wired
from app.http.queries import refuse_misspellings
from app.keys.guards import allow
from app.routing.events import Event

SOURCE = "api"
_TEXT = (OpenAPIType.STRING, OpenAPIType.NULL)
_FIELDS = {
    **dict.fromkeys(("name", "first_name", "last_name", "email", "company", "title", "website", "message"), _TEXT),
    **dict.fromkeys(("phone", "country", "employees", "external_id", "occurred_at"), (*_TEXT, OpenAPIType.NUMBER)),
    "consent": (*_TEXT, OpenAPIType.NUMBER, OpenAPIType.BOOLEAN),
}
_LEAD = Schema(
    type=OpenAPIType.OBJECT,
    description="Every field is optional. Other fields are kept, and rules can test them.",
    properties={field: Schema(type=list(types)) for field, types in _FIELDS.items()},
)
_EXAMPLE = {"name": "Mira Holt", "email": "mira@alder.example", "message": "We need 400 seats across five locations"}
_TAKES_A_LEAD = described({kind: OpenAPIMediaType(_LEAD, _EXAMPLE) for kind in MEDIA_TYPES})

log = structlog.get_logger()


@post(status_code=200, summary="Decide a lead", operation_class=_TAKES_A_LEAD, before_request=refuse_misspellings)
async def decide_lead(
    request: Request[Any, Any, Any],
    services: Wired,
    idempotency_key: Annotated[str | None, HeaderParameter(name="Idempotency-Key", max_length=255)] = None,
    dry_run: Annotated[bool, QueryParameter(description="Decide, and store nothing.")] = False,
) -> Decision:
    """Answers once the decision is logged. A repeated `Idempotency-Key` gets the same answer."""
    fields = lead_fields(decoded(request.headers, await request.body()))
    if dry_run:
        return await services.router.rehearse(Event(SOURCE, fields))
    decision = await services.router.route(Event(SOURCE, fields, idempotency_key or None))
    log.info("lead.decided", decision=str(decision.id), action=decision.action, rule=decision.rule)
    return decision


routes = Router("/v1/leads", route_handlers=[decide_lead], guards=allow("ingest", "ops"), tags=["leads"])
