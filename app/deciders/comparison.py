"""Deciders side by side, on labelled leads or on shadow traffic."""

import statistics
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from app.config import LLM
from app.deciders import calls
from app.deciders.calls import LoggedCall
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
    cost_per_1000: float
    """In dollars. Like the times, it leaves out answers from the cache."""
    report: Report


class Comparison(Struct):
    against: Literal["labels", "outcomes"]
    deciders: list[Entrant]


async def attempt_all(
    router: Router, name: str, examples: Sequence[Example], progress: Callable[[], None]
) -> list[Attempted]:
    """One lead at a time, so that no lead's time includes waiting for another."""
    policy, attempts = router.policies.active, []
    for example in examples:
        try:
            attempts.append(Attempted(*await _ask(router, name, example.lead, policy)))
        except CallError as error:
            attempts.append(Attempted(FAILED, calls.failed("decider", name, error)))
        progress()
    return attempts


def entrant(name: str, examples: Sequence[Example], attempts: Sequence[Attempted], policy: Policy) -> Entrant:
    made = [call for _, call in attempts if call]
    fresh = [call for call in made if call.outcome != "failed" and not call.cached]
    times = sorted(call.milliseconds for call in fresh)
    return Entrant(
        name=name,
        errors=sum(answers.state == "failed" for answers, _ in attempts),
        first_error=next((call.error for call in made if call.error), None),
        p50_ms=statistics.median(times) if times else None,
        p95_ms=times[int(0.95 * len(times))] if times else None,
        cost_per_1000=1000 * statistics.fmean(call.cost for call in fresh) if fresh else 0.0,
        report=report_on(examples, [answers for answers, _ in attempts], policy),
    )


async def _ask(router: Router, name: str, lead: Lead, policy: Policy) -> tuple[Answers, LoggedCall]:
    if name == LLM and router.llm:
        return await _ask_llm(router.llm, lead, policy)
    return await router.deciders.ask(name, lead, policy, "decider")


async def _ask_llm(llm: Llm, lead: Lead, policy: Policy) -> tuple[Answers, LoggedCall]:
    """To be scored like a decider, a pick counts as certain, and an unsure answer as none."""
    said = await llm.pick(lead, with_borders(policy.questions, policy.sizes))
    given = {name: {o: float(o == pick) for o in policy.questions[name].options} for name, pick in said.picks.items()}
    answers = Answers(given=given, partly_read=said.partly_read, decider=LLM, model_version=said.call.model)
    return answers, calls.answered("decider", LLM, said.call)
