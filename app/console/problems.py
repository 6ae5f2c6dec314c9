"""A failure as a page, where the API would answer with problem details."""

from typing import Any
from urllib.parse import urlencode

from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException

from app.console.cookies import ROOT
from app.console.guards import SignedOutError
from app.console.pages import go_to, page
from app.http.problems import as_problem, explained

_TITLES = {
    403: "That is not allowed",
    404: "Nothing is here",
    410: "Erased",
    500: "Something went wrong",
    503: "Try again shortly",
}


def as_page(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    if isinstance(error, SignedOutError):
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return go_to(f"/sign-in?{urlencode({'then': wanted})}" if request.method == "GET" else "/sign-in")
    status, detail = explained(error)
    shown = page("error", title=_TITLES.get(status, "That did not work"), detail=_for_people(error) or detail)
    shown.status_code = status
    return shown


def as_page_or_problem(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    """For the application, which alone sees a request that matches no route."""
    return (as_page if request.scope["path"].startswith(f"{ROOT}/") else as_problem)(request, error)


def _for_people(error: Exception) -> str | None:
    """Where the API's words are meant for a programmer."""
    match error:
        case HTTPException(status_code=403, detail="CSRF token verification failed"):
            return "The form has expired, or came from another site. Nothing was changed. Open the page again."
        case HTTPException(status_code=404 | 405):
            return "There is no page at this address."
        case ValidationException():
            return "The address or the form holds a value that this page does not take. Open the page again."
    return None
