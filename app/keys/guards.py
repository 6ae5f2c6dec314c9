"""Who may call a route."""

from typing import Any, Literal

from litestar.connection import ASGIConnection, Request
from litestar.exceptions import NotAuthorizedException, PermissionDeniedException, TooManyRequestsException
from litestar.handlers import BaseRouteHandler
from litestar.types import Guard

from app.keys.limits import RateLimit
from app.keys.service import Caller, Role
from app.monitoring.metrics import count_refusal
from app.wiring import Services

KeyedRequest = Request[Caller, Any, Any]


def allow(*roles: Role) -> list[Guard]:
    """Lets in a key with one of these roles, or `admin`, and puts its holder in `request.user`."""
    allowed = (*roles, "admin")

    async def guard(connection: ASGIConnection[Any, Any, Any, Any], _: BaseRouteHandler) -> None:
        services: Services = connection.app.state.services
        scheme, _space, key = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise _unauthorised("The API key is missing. Send it as the header 'Authorization: Bearer KEY'.")
        caller = await services.keys.caller(key.strip())
        if caller is None:
            raise _unauthorised("The API key is unknown or revoked. Make one with `leadgate keys create`.")
        if caller.role not in allowed:
            raise PermissionDeniedException(f"This key has the role {caller.role}. It takes {' or '.join(allowed)}.")
        await count_request(services.rate_limit, "key", caller.name, caller.rate_limit)
        connection.scope["user"] = caller

    return [guard]


async def count_request(limit: RateLimit, kind: Literal["key", "source"], name: str, own_limit: int | None) -> None:
    per_minute = own_limit or limit.per_minute
    if wait := await limit.wait_for(f"{kind}:{name}", per_minute):
        count_refusal("rate_limit")
        detail = f"This {kind} may make {per_minute:,} requests a minute."
        raise TooManyRequestsException(detail, headers={"Retry-After": str(wait)})


def _unauthorised(detail: str) -> NotAuthorizedException:
    return NotAuthorizedException(detail, headers={"WWW-Authenticate": "Bearer"})


OPS = allow("ops")
