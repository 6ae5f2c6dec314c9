"""/v1/connections."""

from typing import Any

from litestar import Request, Router, post
from litestar.params import FromPath
from msgspec import Struct

from app.connections.checks import Finding, check
from app.http.docs import AS_SENT, described
from app.http.injection import Wired
from app.keys.guards import OPS
from app.sources.trial import Trial, try_sample


class Findings(Struct):
    items: list[Finding]


class Trials(Struct):
    items: list[Trial]


@post("/check", status_code=200, summary="Check the connections")
async def check_connections(services: Wired) -> Findings:
    """Tries the credentials, and looks for each owner in each CRM. It writes nothing."""
    return Findings(await check(services.connections, services.policies.active))


@post(
    "/{source:str}/try",
    status_code=200,
    summary="Try a source's mapping on a sample",
    operation_class=described(AS_SENT),
)
async def try_mapping(request: Request[Any, Any, Any], services: Wired, source: FromPath[str]) -> Trials:
    """The body is the sample, as the sender would post it. It needs no signature, and nothing is stored."""
    inlet = services.connections.source(source)
    return Trials(await try_sample(inlet, await request.body(), request.headers.get("content-type")))


routes = Router("/v1/connections", route_handlers=[check_connections, try_mapping], guards=OPS, tags=["connections"])
