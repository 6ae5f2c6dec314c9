"""Puts a lead's doubts to the LLM, and decides it again with the picks."""

from msgspec.structs import replace

from app.audit.decision import Entry, LlmAnswer
from app.deciders import calls
from app.deciders.calls import LoggedCall
from app.errors import ConflictError
from app.llm.budget import within_budget
from app.routing.desk import DecidedLead
from app.routing.service import Router
from models.remote import Call, CallError, Picks, with_borders
from pipeline.decide import decide
from pipeline.questions import BRAND_RISK, CONTACT_ALLOWED


async def ask(router: Router, earlier: Entry) -> Picks:
    policy = router.policies.active
    asked = with_borders(policy.questions, policy.sizes)
    questions = {name: asked[name] for name in earlier.details.doubts if name in asked}
    if not questions:
        raise CallError("the policy no longer has the questions that were in doubt.")
    async with within_budget(router.database, router.llm) as llm:
        said = await llm.pick(earlier.details.facts.lead, questions)
    # It cannot vouch for text that it was not shown.
    unfounded = (CONTACT_ALLOWED.name, BRAND_RISK.name) if said.partly_read else ()
    return replace(said, picks={name: pick for name, pick in said.picks.items() if name not in unfounded})


async def settle(
    router: Router, earlier: Entry, answer: LlmAnswer, call: LoggedCall | None = None, warnings: tuple[str, ...] = ()
) -> None:
    policy = router.policies.active
    try:
        async with router.database.transaction() as transaction:
            desk = await DecidedLead.open(transaction, router.outbox, earlier)
            desk.learn(picks=answer.picks)
            verdict = decide(desk.facts, policy)
            warned = (*verdict.warnings, *(f"At the LLM, {warning}" for warning in warnings))
            verdict = replace(verdict, stage="llm", why=f"{verdict.why}; {_told(answer)}", warnings=warned)
            await desk.record(verdict, policy, llm=answer)
            if call:
                calls.add_call(transaction, earlier.decision.id, call)
    except ConflictError:  # A person has acted while the LLM was thinking, and has the last word.
        if call:
            await calls.log_call(router.database, earlier.decision.id, replace(call, outcome="superseded"))


def usage(call: Call) -> LlmAnswer:
    return LlmAnswer(model=call.model, input_tokens=call.input_tokens, output_tokens=call.output_tokens, cost=call.cost)


def _told(answer: LlmAnswer) -> str:
    if answer.error:
        return f"the LLM did not settle it: {answer.error}"
    quoted = (answer.reason or "").removesuffix(".")
    return f'{"the LLM says" if answer.picks else "the LLM is unsure"}: "{quoted}"'
