"""GET /v1/decisions, /v1/savings and /v1/audit."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, TypeVar
from uuid import UUID

from litestar import Router, get
from litestar.params import FromPath, FromQuery, QueryParameter
from litestar.response import Stream
from msgspec import Struct

from app.audit import log
from app.audit.decision import Decision
from app.audit.explanation import Explanation, explain
from app.audit.export import MEDIA_TYPES, Format, exported
from app.audit.guards import READERS
from app.audit.reconciliation import Reconciliation, reconcile
from app.audit.savings import Savings, savings
from app.audit.verification import Verification, verify
from app.deciders.calls import LoggedCall, calls_for
from app.errors import InvalidError, NotFoundError
from app.http.docs import answer, described
from app.http.injection import Wired
from app.http.queries import Cursor, Limit, refuse_unknown_filters
from app.llm.briefs import StoredBrief, brief_of
from app.store.pages import Page
from pipeline.normalising import email_address, moment
from pipeline.verdict import Action, Stage

T = TypeVar("T")

_TIME = "a date or a time such as 2027-01-31T09:30:00Z"
Since = Annotated[str | None, QueryParameter(description=f"From {_TIME}.")]
Until = Annotated[str | None, QueryParameter(description=f"Before {_TIME}.")]
_EXPORT = described(answers={"200": answer("One decision a row.", *MEDIA_TYPES.values())})


class Calls(Struct):
    items: list[LoggedCall]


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
    since: Since = None,
    until: Until = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Decision]:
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
        since=_time("since", since),
        until=_time("until", until),
    )
    return await log.page(services.database, filters, cursor, limit)


@get("/{decision_id:uuid}", summary="Read one decision")
async def read_decision(services: Wired, decision_id: FromPath[UUID]) -> Decision:
    return (await log.find(services.database, decision_id)).decision


@get("/{decision_id:uuid}/explanation", summary="Read one decision in words")
async def read_explanation(services: Wired, decision_id: FromPath[UUID]) -> Explanation:
    return await explain(services.database, decision_id)


@get("/{decision_id:uuid}/calls", summary="What went to which model for a decision")
async def list_calls(services: Wired, decision_id: FromPath[UUID]) -> Calls:
    """The remote decider, the shadow, the escalation and the brief, each attempt on its own."""
    await log.find(services.database, decision_id)
    return Calls(await calls_for(services.database, decision_id))


@get("/{decision_id:uuid}/brief", summary="Read the brief on a decision's lead")
async def read_brief(services: Wired, decision_id: FromPath[UUID]) -> StoredBrief:
    decision = (await log.entry(services.database, decision_id)).decision
    if brief := await brief_of(services.database, decision.lead_id):
        return brief
    raise NotFoundError("This lead has no brief, or none yet. It takes a `brief` row that matches, and an LLM.")


@get("/savings", summary="Who settled the leads, and the LLM cost avoided", before_request=refuse_unknown_filters)
async def read_savings(
    services: Wired,
    since: Since = None,
    until: Until = None,
    llm_cost_per_1000: Annotated[float | None, QueryParameter(ge=0, le=1e12)] = None,
    hosting_cost: Annotated[float, QueryParameter(ge=0, le=1e12, description="For the period.")] = 0.0,
) -> Savings:
    period = _time("since", since), _time("until", until)
    return await savings(services.database, *period, llm_cost_per_1000, hosting_cost)


@get("/export", summary="Export the log", operation_class=_EXPORT, before_request=refuse_unknown_filters)
async def export_log(
    services: Wired,
    format: FromQuery[Format] = "csv",  # noqa: A002
    action: FromQuery[Action | None] = None,
    since: Since = None,
    until: Until = None,
) -> Stream:
    """Oldest first, as CSV or JSON Lines."""
    filters = log.Filters(action=action, since=_time("since", since), until=_time("until", until))
    saved = {"content-disposition": f'attachment; filename="decisions.{format}"', "x-content-type-options": "nosniff"}
    return Stream(exported(services.database, filters, format), media_type=MEDIA_TYPES[format], headers=saved)


@get("/verification", summary="Verify the log", before_request=refuse_unknown_filters)
async def verify_log(
    services: Wired,
    checkpoint: Annotated[str | None, QueryParameter(description="As an earlier verification gave it.")] = None,
) -> Verification:
    """Names each row that was edited, removed or inserted. It reads the whole log."""
    return await verify(services.database, checkpoint)


@get("/reconciliation", summary="Account for every event", before_request=refuse_unknown_filters)
async def reconcile_events(services: Wired, since: Since = None, until: Until = None) -> Reconciliation:
    return await reconcile(services.database, _time("since", since), _time("until", until))


def _time(name: str, text: str | None) -> datetime | None:
    return _read(name, text, moment, _TIME)


def _read(name: str, text: str | None, parse: Callable[[str], T | None], expected: str) -> T | None:
    if text is None:
        return None
    # A plus sign that was not escaped in the URL arrives as a space.
    value = parse(text) or parse("+".join(text.rsplit(" ", 1)))
    if value is None:
        raise InvalidError(f"{name} must be {expected}.")
    return value


_decisions = Router(
    "/decisions", route_handlers=[list_decisions, read_decision, read_explanation, list_calls, read_brief]
)
_audit = Router("/audit", route_handlers=[export_log, verify_log, reconcile_events])
routes = Router("/v1", route_handlers=[_decisions, read_savings, _audit], guards=READERS, tags=["decisions"])
