"""GET /v1/decisions."""

from collections.abc import Callable
from typing import Annotated, TypeVar
from uuid import UUID

from litestar import Router, get
from litestar.params import FromPath, FromQuery, QueryParameter

from app.audit import log
from app.audit.decision import Decision
from app.errors import InvalidError
from app.http.injection import Wired
from app.http.queries import refuse_unknown_filters
from app.keys.guards import allow
from pipeline.normalising import email_address, moment
from pipeline.verdict import Action, Stage

T = TypeVar("T")

_TIME = "a date or a time such as 2027-01-31T09:30:00Z"


@get(summary="Search the log", before_request=refuse_unknown_filters)
async def list_decisions(
    services: Wired,
    email: Annotated[str | None, QueryParameter(description="Any spelling of the lead's mailbox.")] = None,
    person_id: Annotated[UUID | None, QueryParameter(description="With all who are now one person with them.")] = None,
    lead_id: FromQuery[UUID | None] = None,
    action: FromQuery[Action | None] = None,
    rule: FromQuery[str | None] = None,
    stage: FromQuery[Stage | None] = None,
    team: FromQuery[str | None] = None,
    owner: FromQuery[str | None] = None,
    held: Annotated[bool | None, QueryParameter(description="True: those that wait for a reviewer.")] = None,
    since: Annotated[str | None, QueryParameter(description=f"From {_TIME}.")] = None,
    until: Annotated[str | None, QueryParameter(description=f"Before {_TIME}.")] = None,
    cursor: Annotated[UUID | None, QueryParameter(description="`next` of the page before.")] = None,
    limit: Annotated[int, QueryParameter(ge=1, le=1000)] = 50,
) -> log.Page:
    """Newest first."""
    filters = log.Filters(
        email=_read("email", email, email_address, "an e-mail address"),
        person_id=person_id,
        lead_id=lead_id,
        action=action,
        rule=rule,
        stage=stage,
        team=team,
        owner=_read("owner", owner, email_address, "an e-mail address"),
        held=held,
        since=_read("since", since, moment, _TIME),
        until=_read("until", until, moment, _TIME),
    )
    return await log.page(services.database, filters, cursor, limit)


@get("/{decision_id:uuid}", summary="Read one decision")
async def read_decision(services: Wired, decision_id: FromPath[UUID]) -> Decision:
    return (await log.entry(services.database, decision_id)).decision


def _read(name: str, text: str | None, parse: Callable[[str], T | None], expected: str) -> T | None:
    if text is None:
        return None
    # A plus sign that was not escaped in the URL arrives as a space.
    value = parse(text) or parse("+".join(text.rsplit(" ", 1)))
    if value is None:
        raise InvalidError(f"{name} must be {expected}.")
    return value


routes = Router(
    "/v1/decisions", route_handlers=[list_decisions, read_decision], guards=allow("ops", "auditor"), tags=["decisions"]
)
