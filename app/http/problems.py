"""Every error as RFC 9457 problem details, whose `detail` names the cause."""

from http import HTTPStatus
from typing import Any

import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException, SerializationException, ValidationException
from litestar.plugins.problem_details import ProblemDetailsException

from app.errors import RefusedError
from app.http.bodies import LARGEST_BODY
from app.store.database import is_passing, sqlstate
from pipeline.lead import UnreadableLeadError

_DATA_EXCEPTION = "22"

log = structlog.get_logger()


def as_problem(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    status, detail = explained(error)
    headers = {"Retry-After": "2"} if status == 503 else getattr(error, "headers", None)
    problem = ProblemDetailsException(
        status_code=status, type_="about:blank", title=HTTPStatus(status).phrase, detail=detail, headers=headers
    )
    return problem.to_response(request)


def explained(error: Exception) -> tuple[int, str]:
    """The status and the cause in words. A fault on our side is logged."""
    status, detail = _explain(error)
    if status >= 500:
        log.error("request.failed", exc_info=error)
    return status, detail


def _explain(error: Exception) -> tuple[int, str]:
    match error:
        case RefusedError():
            return error.status, str(error)
        case UnreadableLeadError():
            return 422, str(error)
        case ValidationException(extra=[{"key": "data", "message": "'data'"}]):  # Litestar's words for no body
            return 400, "The body is empty. Send a JSON object."
        case HTTPException(__cause__=SerializationException() as cause):
            return 400, f"The body is not valid JSON: {cause}."
        case ValidationException(extra=list(faults)):
            return 422, " ".join(f"{fault.get('key', 'body')}: {fault['message']}." for fault in faults)
        case HTTPException(status_code=404):
            return 404, "There is no such route, or the id in it is no UUID. /docs lists the routes."
        case HTTPException(status_code=405, headers={"allow": allowed}):
            return 405, f"This route takes only {allowed}."
        case HTTPException(detail="client disconnected prematurely"):
            return 400, "The connection was closed before the whole body had arrived."
        case HTTPException(status_code=413):
            return 413, f"The body is too large. The limit is {LARGEST_BODY >> 20} MB."
        case HTTPException(status_code=status) if status < 500:
            return status, error.detail
        case RecursionError():
            return 422, "The JSON is nested too deeply."
        case _ if sqlstate(error).startswith(_DATA_EXCEPTION):
            return 422, "A value cannot be stored or searched for. Look for a NUL character or an impossible date."
    if is_passing(error):
        return 503, "The database is unavailable or busy. Send the request again."
    return 500, "Leadgate failed on this request. Its log has the cause, under the X-Request-ID of this answer."
