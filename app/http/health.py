"""Probes for a supervisor or a load balancer."""

import asyncio

from litestar import get
from sqlalchemy import text

from app.errors import UnavailableError
from app.http.injection import Wired


@get("/healthz", tags=["health"], summary="Is the process alive?", security=[{}])
async def healthz() -> dict[str, str]:
    return {"status": "ok"}


@get("/readyz", tags=["health"], summary="Are the database and the model ready?", security=[{}])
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
