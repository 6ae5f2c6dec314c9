"""/v1/deliveries."""

from typing import Annotated
from uuid import UUID

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, QueryParameter
from msgspec import Struct

from app.audit.guards import READERS
from app.http.injection import Wired
from app.http.queries import Cursor, Limit, refuse_unknown_filters
from app.keys.guards import OPS
from app.sinks import service
from app.sinks.outcomes import DeliveryState
from app.sinks.service import Attempt, Delivery
from app.store.pages import Page


class Attempts(Struct):
    items: list[Attempt]


@get(guards=READERS, summary="List deliveries", before_request=refuse_unknown_filters)
async def list_deliveries(
    services: Wired,
    in_state: Annotated[DeliveryState | None, QueryParameter(name="state")] = None,
    sink: FromQuery[str | None] = None,
    decision_id: FromQuery[UUID | None] = None,
    lead_id: FromQuery[UUID | None] = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Delivery]:
    """Newest first."""
    return await service.listed(
        services.database, cursor, limit, state=in_state, sink=sink, decision_id=decision_id, lead_id=lead_id
    )


@get("/{delivery_id:uuid}/attempts", guards=READERS, summary="List a delivery's attempts")
async def list_attempts(services: Wired, delivery_id: FromPath[UUID]) -> Attempts:
    await service.delivery(services.database, delivery_id)
    return Attempts(await service.attempts_of(services.database, delivery_id))


@post("/{delivery_id:uuid}/retry", guards=OPS, status_code=200, summary="Send a dead delivery again")
async def retry_delivery(services: Wired, delivery_id: FromPath[UUID]) -> Delivery:
    return await service.retry(services.database, delivery_id)


routes = Router("/v1/deliveries", route_handlers=[list_deliveries, list_attempts, retry_delivery], tags=["connections"])
