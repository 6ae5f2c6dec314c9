"""POST /v1/leads."""

from dataclasses import dataclass
from typing import Annotated, Any

import structlog
from litestar import Request, Router, post
from litestar.openapi.spec import OpenAPIMediaType, OpenAPIType, RequestBody, Schema
from litestar.params import HeaderParameter, QueryParameter

from app.audit.decision import Decision
from app.http.bodies import decoded, lead_fields
from app.http.docs import WithProblems
from app.http.injection import Wired
from app.http.queries import refuse_misspellings
from app.keys.guards import allow
from app.routing.events import Event

SOURCE = "api"
_FIELDS = (
    *("name", "first_name", "last_name", "email", "phone", "company", "title", "website", "country", "employees"),
    *("message", "consent", "external_id", "occurred_at"),
)
_EXAMPLE = {"name": "Mira Holt", "email": "mira@alder.example", "message": "We need 400 seats across five locations"}

log = structlog.get_logger()


@dataclass
class _TakesALead(WithProblems):
    """The handler reads its own body, so Litestar cannot work out the schema."""

    def __post_init__(self) -> None:
        super().__post_init__()
        schema = Schema(
            type=OpenAPIType.OBJECT,
            description="Every field is optional. Other fields are kept, and rules can test them.",
            properties={field: Schema(type=OpenAPIType.STRING) for field in _FIELDS},
        )
        kinds = ("application/json", "application/x-www-form-urlencoded")
        self.request_body = RequestBody({kind: OpenAPIMediaType(schema, _EXAMPLE) for kind in kinds}, required=True)


@post(status_code=200, summary="Decide a lead", operation_class=_TakesALead, before_request=refuse_misspellings)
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
