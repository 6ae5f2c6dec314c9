"""Spot checks: a person gives the right answers for a lead that nobody had to look at."""

from typing import Any
from uuid import UUID

from litestar import Response, Router, get, post
from litestar.params import FromPath, FromQuery, URLEncodedBody
from litestar.response import Template

from app.audit import log
from app.audit.decision import Entry
from app.console.guards import OPS
from app.console.pages import done, note_reading, page
from app.errors import InvalidError, RefusedError
from app.http.injection import Wired
from app.keys.guards import KeyedRequest
from app.policy import versions
from app.review import spot_checks
from app.wiring import Services

MOST_OFFERED = 25
_LABEL = "label."


@get()
async def offer(request: KeyedRequest, services: Wired, at: FromQuery[UUID | None] = None) -> Template:
    policy = services.policies.active
    offered = await spot_checks.offered(services.database, policy, MOST_OFFERED)
    if not offered:
        return page("spot_checks_empty", share=policy.spot_checks)
    entry = next((one for one in offered if one.decision.id == at), offered[0])
    return await _page(request, services, entry, offered)


@post("/{decision_id:uuid}", guards=OPS)
async def check(
    request: KeyedRequest, services: Wired, decision_id: FromPath[UUID], data: URLEncodedBody[dict[str, str]]
) -> Response[Any]:
    database = services.database
    labels = {name.removeprefix(_LABEL): option for name, option in data.items() if name.startswith(_LABEL) and option}
    try:
        if not labels:
            raise InvalidError("Answer at least one question.")
        checked = await spot_checks.check(database, decision_id, spot_checks.SpotCheck(labels), request.user.name)
    except RefusedError as refusal:
        offered = await spot_checks.offered(database, services.policies.active, MOST_OFFERED)
        return await _page(request, services, await log.entry(database, decision_id), offered, refusal)
    if checked.was_right:
        return done(request, "Checked. Leadgate did the right thing with that lead.", "/spot-checks")
    notice = "Checked. With your answers this lead would have fared otherwise. It stays as it is unless you change it."
    return done(request, notice, f"/decisions/{decision_id}")


async def _page(
    request: KeyedRequest, services: Services, entry: Entry, offered: list[Entry], refusal: RefusedError | None = None
) -> Template:
    await note_reading(request, entry.decision.id)
    policy = await versions.load(services.database, entry.decision.policy_version)
    return page(
        "spot_checks", refusal=refusal, decision=entry.decision, details=entry.details, policy=policy, listed=offered
    )


routes = [Router("/spot-checks", route_handlers=[offer, check])]
