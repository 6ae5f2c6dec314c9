"""Who may see a page, and who may change things.

The session is an encrypted cookie that holds the key. It so ends with the key, and a copy of the database, which has
only the key's hash, is not enough to forge one.
"""

from typing import Any

from litestar.connection import ASGIConnection
from litestar.exceptions import PermissionDeniedException
from litestar.handlers import BaseRouteHandler

from app.errors import UnauthorisedError
from app.keys.guards import count_request
from app.keys.service import Caller
from app.wiring import Services

Connection = ASGIConnection[Any, Caller, Any, Any]


class SignedOutError(UnauthorisedError):
    pass


def may_read(caller: Caller) -> bool:
    return caller.role == "auditor" or may_change(caller)


def may_change(caller: Caller) -> bool:
    return caller.role in ("ops", "admin")


async def signed_in(connection: Connection, _: BaseRouteHandler) -> None:
    """Puts the key's holder in `request.user`."""
    services: Services = connection.app.state.services
    key = connection.session.get("key")
    caller = await services.keys.caller(key) if key else None
    if caller is None or not may_read(caller):
        connection.clear_session()
        raise SignedOutError
    await count_request(services.rate_limit, "key", caller.name, caller.rate_limit)
    connection.scope["user"] = caller


async def _changes(connection: Connection, _: BaseRouteHandler) -> None:
    if not may_change(connection.user):
        raise PermissionDeniedException("An auditor's key can only read. This takes a key with the role ops or admin.")


OPS = [_changes]
