"""Who may read, and the record that they did."""

from typing import Any

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler

from app.audit.access import note_access
from app.keys.guards import allow


async def _noted(connection: ASGIConnection[Any, Any, Any, Any], _: BaseRouteHandler) -> None:
    """The route's pattern and the id in its path. A query string can hold an address, so it is left out."""
    what = f"GET {connection.scope['path_template']}"
    subject_id = next(iter(connection.path_params.values()), None)
    await note_access(connection.app.state.services.database, connection.user.name, what, subject_id)


READERS = [*allow("ops", "auditor"), _noted]
