"""Puts a lead's doubts to the LLM, and decides it again with the picks. Every way through ends the escalation."""

from uuid import UUID

import structlog
from msgspec.structs import replace

from app.audit import log
from app.audit.decision import Entry, LlmAnswer
from app.config import LLM
from app.deciders import calls
from app.deciders.calls import LoggedCall
from app.deciders.retrying import try_again_if_it_may_pass
from app.errors import ConflictError
from app.llm.budget import within_budget
from app.routing.desk import DecidedLead
from app.routing.service import Router
from app.store.database import is_passing
from models.remote import Call, CallError, Picks, with_borders
from pipeline.decide import decide
from pipeline.questions import BRAND_RISK, CONTACT_ALLOWED


async def escalate(router: Router, decision_id: UUID) -> None:
    database = router.database
    if await log.is_superseded(database, decision_id):
        return
    earlier = await log.entry(database, decision_id)
    try:
        said = await _ask(router, earlier)
    except CallError as error:
        await calls.log_call(database, decision_id, calls.failed("escalation", LLM, error))
        await try_again_if_it_may_pass(database, decision_id, "escalation", error)
        await _settle(router, earlier, replace(_usage(error.call), error=str(error)), None)
    else:
        answer = replace(_usage(said.call), picks=said.picks, reason=said.reason, prompt_version=said.prompt_version)
        call = replace(
            calls.answered("escalation", LLM, said.call), picks=said.picks, prompt_version=said.prompt_version
        )
        await _settle(router, earlier, answer, call)


async def _ask(router: Router, earlier: Entry) -> Picks:
    policy = router.policies.active
    asked = with_borders(policy.questions, policy.sizes)
    questions = {name: asked[name] for name in earlier.details.doubts if name in asked}
    try:
        async with within_budget(router.database, router.llm) as llm:
            said = await llm.pick(earlier.details.facts.lead, questions)
    except Exception as error:
        if isinstance(error, CallError) or is_passing(error):
            raise
        structlog.get_logger().exception("llm.failed")
        raise CallError("Leadgate could not make the call.", Call(host="", model="")) from None
    # It cannot vouch for text that it was not shown.
    unfounded = (CONTACT_ALLOWED.name, BRAND_RISK.name) if said.partly_read else ()
    return replace(said, picks={name: pick for name, pick in said.picks.items() if name not in unfounded})


async def _settle(router: Router, earlier: Entry, answer: LlmAnswer, call: LoggedCall | None) -> None:
    policy = router.policies.active
    try:
        async with router.database.transaction() as transaction:
            desk = await DecidedLead.open(transaction, router.outbox, earlier)
            desk.learn(picks=answer.picks)
            verdict = decide(desk.facts, policy)
            await desk.record(replace(verdict, stage="llm", why=f"{verdict.why}; {_told(answer)}"), policy, llm=answer)
            if call:
                calls.add_call(transaction, earlier.decision.id, call)
    except ConflictError:  # A person has acted while the LLM was thinking, and has the last word.
        if call:
            await calls.log_call(router.database, earlier.decision.id, replace(call, outcome="superseded"))


def _usage(call: Call) -> LlmAnswer:
    return LlmAnswer(model=call.model, input_tokens=call.input_tokens, output_tokens=call.output_tokens, cost=call.cost)


def _told(answer: LlmAnswer) -> str:
    if answer.error:
        return f"the LLM did not settle it: {answer.error}"
    return f'{"the LLM says" if answer.picks else "the LLM is unsure"}: "{answer.reason}"'
