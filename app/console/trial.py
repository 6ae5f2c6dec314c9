"""Trying a lead: what would happen to it now. Nothing is stored."""

from litestar import Router, get, post
from litestar.params import URLEncodedBody
from litestar.response import Template

from app.console.guards import OPS
from app.console.pages import note_reading, page
from app.errors import InvalidError, RefusedError
from app.http.bodies import lead_fields
from app.http.injection import Wired
from app.keys.guards import KeyedRequest
from app.policy import versions
from app.routing.endpoints import SOURCE
from app.routing.events import Event
from pipeline.lead import UnreadableLeadError

_NO_FIELDS = ("_csrf_token", "others")


@get()
async def ask_for_lead() -> Template:
    return page("trial", sent={}, decision=None)


@post()
async def try_lead(request: KeyedRequest, services: Wired, data: URLEncodedBody[dict[str, str]]) -> Template:
    try:
        decision = await services.router.rehearse(Event(SOURCE, lead_fields(_fields(data))))
    except (RefusedError, UnreadableLeadError) as error:
        return page("trial", refusal=InvalidError(error), sent=data, decision=None)
    await note_reading(request, decision.person_id)  # It tells whether this is someone known, and what they allow.
    policy = await versions.load(services.database, decision.policy_version)
    return page("trial", sent=data, decision=decision, policy=policy)


def _fields(form: dict[str, str]) -> dict[str, str]:
    fields = {name: value for name, value in form.items() if value.strip() and name not in _NO_FIELDS}
    for line in filter(str.strip, form.get("others", "").splitlines()):
        name, colon, value = line.partition(":")
        if not (colon and name.strip()):
            raise InvalidError(f'"{line}" is no field. Write one a line, such as "campaign: spring fair".')
        fields[name.strip()] = value.strip()
    if not fields:
        raise InvalidError("Fill in at least one field.")
    return fields


routes = [Router("/try", route_handlers=[ask_for_lead, try_lead], guards=OPS)]
