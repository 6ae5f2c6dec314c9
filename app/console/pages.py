"""What every page has in common."""

from typing import Any
from uuid import UUID

from litestar.response import Redirect, Template

from app.audit.access import note_access
from app.console.cookies import ROOT
from app.errors import RefusedError
from app.keys.guards import KeyedRequest
from app.review import queue

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # Pages hold personal data.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def page(name: str, /, *, refusal: RefusedError | None = None, **context: Any) -> Template:
    """A refusal is shown beside the form that met it, and gives the page its status."""
    status = refusal.status if refusal else 200
    return Template(f"{name}.html", context={"refusal": refusal, **context}, status_code=status, headers=HEADERS)


def go_to(path: str) -> Redirect:
    return Redirect(ROOT + path, status_code=303)


def done(request: KeyedRequest, notice: str, path: str) -> Redirect:
    """After a change, so that reloading does not make it again. The next page shows the notice."""
    request.session["notice"] = notice
    return go_to(path)


async def count_waiting(request: KeyedRequest) -> None:
    """For the badge in the menu."""
    request.state.waiting = await queue.count(request.app.state.services.database)


async def note_reading(request: KeyedRequest, subject_id: UUID | None = None) -> None:
    """For a page that shows personal data."""
    what = f"{request.method} {request.scope['path_template']}"
    await note_access(request.app.state.services.database, request.user.name, what, subject_id)
