"""The shadow decider, which answers in the background and changes nothing."""

from uuid import UUID

from msgspec.structs import replace

from app.audit import log
from app.deciders import calls
from app.deciders.retrying import log_and_retry
from app.policy import versions
from app.routing.service import Router
from models.remote import CallError


async def shadow(router: Router, decision_id: UUID) -> None:
    """Answers under the policy of the decision, so that the two can be compared."""
    database, policy = router.database, router.policies.active
    earlier = await log.entry(database, decision_id)
    if earlier.decision.policy_version != policy.version:
        policy = await versions.load(database, earlier.decision.policy_version)
    logged = await calls.calls_for(database, decision_id)
    if policy.shadow is None or any((call.purpose, call.outcome) == ("shadow", "answered") for call in logged):
        return
    try:
        answers, call = await router.deciders.ask(policy.shadow, earlier.details.facts.lead, policy, "shadow")
    except CallError as error:
        await log_and_retry(database, decision_id, "shadow", policy.shadow, error)
    else:
        await calls.log_call(database, decision_id, replace(call, probabilities=answers.probabilities(policy.sizes)))
