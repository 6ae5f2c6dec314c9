"""Decides a lead again once the model is back, unless a person has settled it meanwhile."""

from uuid import UUID

from app.audit import log
from app.deciders.calls import log_call
from app.errors import ConflictError, UnavailableError
from app.routing.desk import DecidedLead
from app.routing.service import Router
from pipeline.decide import decide


async def read_again(router: Router, decision_id: UUID) -> None:
    earlier = await log.entry(router.database, decision_id)
    if earlier.details.doubtful_duplicate or await log.is_superseded(router.database, decision_id):
        return  # A reviewer has to look at it in any case, or has done so.
    policy = router.policies.active
    answers, call = await router.deciders.consult(earlier.details.facts.lead, policy)
    if answers.state == "failed":
        if call:
            await log_call(router.database, decision_id, call)
        raise UnavailableError("The model still fails.")
    try:
        async with router.database.transaction() as transaction:
            desk = await DecidedLead.open(transaction, router.outbox, earlier)
            desk.learn(answers=answers, escalation_is_over=False)
            await desk.record(decide(desk.facts, policy), policy, call=call)
    except ConflictError:
        if call:
            await log_call(router.database, decision_id, call)
