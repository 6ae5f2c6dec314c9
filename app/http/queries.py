"""The parameters of a query string. Litestar ignores those it does not know, which would hide a slip."""

from collections import Counter
from difflib import get_close_matches
from typing import Annotated, Any
from uuid import UUID

from litestar import Request
from litestar.params import QueryParameter

from app.errors import InvalidError

Cursor = Annotated[UUID | None, QueryParameter(description="`next` of the page before.")]
Limit = Annotated[int, QueryParameter(ge=1, le=1000)]


async def refuse_unknown_filters(request: Request[Any, Any, Any]) -> None:
    """A search that dropped a filter would answer another question than the one asked."""
    known = _declared(request)
    for name, times in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in known:
            raise InvalidError(f'"{name}" is no parameter of this route. It takes {", ".join(known)}.')
        if times > 1:
            raise InvalidError(f'"{name}" is given {times} times, but it takes one value.')


async def refuse_misspellings(request: Request[Any, Any, Any]) -> None:
    """`dryrun` must not store a lead, but a sender's own additions to the URL must not lose one."""
    known = _declared(request)
    for name in request.query_params:
        if name not in known and (meant := get_close_matches(name.lower(), known, cutoff=0.8)):
            raise InvalidError(f'"{name}" is no parameter of this route. Did you mean "{meant[0]}"?')


def _declared(request: Request[Any, Any, Any]) -> list[str]:
    parameters = request.route_handler.parsed_fn_signature.parameters
    kinds = {name: field.kwarg_definition for name, field in parameters.items()}
    return [kind.name or name for name, kind in kinds.items() if isinstance(kind, QueryParameter)]
