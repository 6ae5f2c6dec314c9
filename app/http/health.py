"""Probes for a supervisor or a load balancer. None needs a key."""

import asyncio

from litestar import Router, get, head
from sqlalchemy import text

from app.errors import UnavailableError
from app.http.injection import Wired


@get("/healthz", summary="Is the process alive?")
async def healthz() -> dict[str, str]:
    return {"status": "ok"}


@head("/healthz", include_in_schema=False)
async def healthz_head() -> None:
    """Many uptime monitors ask this way."""


@get("/readyz", summary="Are the database and the model ready?")
async def readyz(services: Wired) -> dict[str, str]:
    async with asyncio.timeout(3):
        await services.database.run(text("SELECT 1"))
    if services.models.model is None:
        raise UnavailableError("The model is not loaded, so leads with a message go to review. The log says why.")
    return {
        "status": "ready",
        "policy_version": services.policies.active.version,
        "model_version": services.models.model.bundle.version,
    }


routes = Router("/", route_handlers=[healthz, healthz_head, readyz], tags=["health"], security=[{}])
