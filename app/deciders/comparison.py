"""Deciders side by side, on labelled leads or on shadow traffic."""

import asyncio
import statistics
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from app.config import LLM
from app.deciders import calls
from app.deciders.calls import LoggedCall
from app.deciders.retrying import wait_for_turn
from app.routing.service import Router
from models.evaluation import Report, report_on
from models.labels import Example
from models.remote import CallError, Llm, with_borders
from pipeline.answers import FAILED, Answers
from pipeline.lead import Lead
from pipeline.policy import Policy


class Attempted(NamedTuple):
    answers: Answers
    call: LoggedCall | None
    """None where no call is on record, as for the local model in live traffic."""


class Entrant(Struct, kw_only=True):
    name: str
    errors: int
    first_error: str | None
    p50_ms: float | None
    p95_ms: float | None
    cost_per_1000: float | None
    """In dollars, with the failures that were billed. Like the times, it leaves out answers from the cache."""
    report: Report


class Comparison(Struct):
    against: Literal["labels", "outcomes"]
    deciders: list[Entrant]


async def attempt_all(
    router: Router, name: str, examples: Sequence[Example], progress: Callable[[], None]
) -> list[Attempted]:
    """One lead at a time and past the cache, so that each has its own time and cost."""
    policy, attempts = router.policies.active, []
    for example in examples:
        attempts.append(await _attempt(router, name, example.lead, policy))
        progress()
    return attempts


def entrant(name: str, examples: Sequence[Example], attempts: Sequence[Attempted], policy: Policy) -> Entrant:
    made = [call for _, call in attempts if call]
    fresh = [call for call in made if call.outcome != "failed" and not call.cached]
    billed = fresh + [call for call in made if call.outcome == "failed" and call.cost]
    times = sorted(call.milliseconds for call in fresh)
    return Entrant(
        name=name,
        errors=sum(answers.state == "failed" for answers, _ in attempts),
        first_error=next((call.error for call in made if call.error), None),
        p50_ms=statistics.median(times) if times else None,
        p95_ms=times[int(0.95 * len(times))] if times else None,
        cost_per_1000=1000 * statistics.fmean(call.cost for call in billed) if billed else None,
        report=report_on(examples, [answers for answers, _ in attempts], policy),
    )


async def _attempt(router: Router, name: str, lead: Lead, policy: Policy) -> Attempted:
    while True:
        try:
            if name == LLM and router.llm:
                return Attempted(*await _ask_llm(router.llm, lead, policy))
            return Attempted(*await router.deciders.ask(name, lead, policy, "decider", fresh=True))
        except CallError as error:
            if not (wait := wait_for_turn(error)):
                return Attempted(FAILED, calls.failed("decider", name, error))
            await asyncio.sleep(wait)


async def _ask_llm(llm: Llm, lead: Lead, policy: Policy) -> tuple[Answers, LoggedCall]:
    """To be scored like a decider, a pick counts as certain, and an unsure answer as none."""
    with calls.only_call_errors():
        said = await llm.pick(lead, with_borders(policy.questions, policy.sizes))
    given = {name: {o: float(o == pick) for o in policy.questions[name].options} for name, pick in said.picks.items()}
    answers = Answers(given=given, partly_read=said.partly_read, decider=LLM, model_version=said.call.model)
    return answers, calls.answered("decider", LLM, said.call)
