"""Decides a lead again once the model is back, unless a person has settled it meanwhile."""

from contextlib import suppress
from uuid import UUID

from app.audit import log
from app.errors import ConflictError, UnavailableError
from app.routing.desk import DecidedLead
from app.routing.service import Router
from pipeline.decide import decide


async def read_again(router: Router, decision_id: UUID) -> None:
    earlier = await log.entry(router.database, decision_id)
    if earlier.details.doubtful_duplicate:
        return  # A reviewer has to look at it in any case.
    policy = router.policies.active
    answers, call = await router.deciders.consult(earlier.details.facts.lead, policy)
    if answers.state == "failed":
        raise UnavailableError("The model still fails.")
    with suppress(ConflictError):
        async with router.database.transaction() as transaction:
            desk = await DecidedLead.open(transaction, router.outbox, earlier)
            desk.learn(answers=answers, escalation_is_over=False)
            await desk.record(decide(desk.facts, policy), policy, call=call)
