"""A person's erasure and their export."""

from uuid import UUID

from litestar import get, post
from litestar.params import FromPath

from app.audit.guards import READERS
from app.http.injection import Wired
from app.keys.guards import OPS, KeyedRequest
from app.privacy.disclosure import Disclosure, disclose
from app.privacy.erasure import Erasure, erase
from app.privacy.subject import subject_of


@get("/people/{person_id:uuid}/export", guards=READERS, summary="Export all that is held on a person")
async def export_person(services: Wired, person_id: FromPath[UUID]) -> Disclosure:
    return await disclose(services.database, await subject_of(services.database, person_id))


@post("/people/{person_id:uuid}/erase", guards=OPS, status_code=200, summary="Erase a person")
async def erase_person(request: KeyedRequest, services: Wired, person_id: FromPath[UUID]) -> Erasure:
    """It cannot be undone. An opt-out stays in force."""
    return await erase(services.database, await subject_of(services.database, person_id), request.user.name, "request")
