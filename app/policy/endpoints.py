"""GET /v1/policy."""

from typing import Annotated

from litestar import Router, get
from msgspec import Meta, Struct

from app.http.injection import Wired
from app.keys.guards import allow


class PolicyStatus(Struct):
    version: str
    refused: Annotated[str | None, Meta(description="Why the watched file, as it stands, is not active.")]
    untrained: Annotated[list[str], Meta(description="The questions that the active model cannot answer yet.")]


@get(summary="Which policy is active?")
async def policy_status(services: Wired) -> PolicyStatus:
    policy, model = services.policies.active, services.models.model
    untrained = model.bundle.manifest.untrained(policy.questions) if model else []
    return PolicyStatus(policy.version, services.policies.refused, untrained)


routes = Router("/v1/policy", route_handlers=[policy_status], guards=allow("ops", "auditor"), tags=["policy"])
