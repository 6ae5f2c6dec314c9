"""Asks a decider about labelled leads, and scores its answers."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from models.decider import Decider
from models.evaluation.questions import score_question
from models.evaluation.report import Report
from models.evaluation.routes import score_policy
from models.labels import Example
from pipeline.answers import FAILED, Answers
from pipeline.policy import Policy

CALLS_AT_ONCE = 4


async def evaluate(
    decider: Decider,
    examples: list[Example],
    policy: Policy,
    *,
    precision: float = 0.98,
    progress: Callable[[], None] = lambda: None,
) -> Report:
    """Calls `progress` once for each example. A call that raises is counted as failed, and the run goes on."""
    _check(precision)
    answers = [FAILED] * len(examples)
    errors: list[str] = []
    waiting = enumerate(examples)

    async def ask_until_done() -> None:
        for index, example in waiting:
            try:
                answers[index] = await decider.answer(example.lead, policy.questions)
            except Exception as error:
                errors.append(f"{type(error).__name__}: {error}".removesuffix(": "))
            progress()

    await asyncio.gather(*(ask_until_done() for _ in range(CALLS_AT_ONCE)))
    return replace(report_on(examples, answers, policy, precision), first_error=next(iter(errors), None))


def report_on(
    examples: Sequence[Example], answers: Sequence[Answers], policy: Policy, precision: float = 0.98
) -> Report:
    """`answers` has one entry for each example. Thresholds are suggested for `precision`."""
    _check(precision)
    results = list(zip(examples, answers, strict=True))
    read = [(example, None if a.state == "failed" else a.probabilities(policy.sizes)) for example, a in results]
    versions = sorted({answer.model_version for answer in answers if answer.model_version})
    return Report(
        model_version=", ".join(versions) or None,
        policy_version=policy.version,
        wanted_precision=precision,
        leads=len(examples),
        failed=sum(answer.state == "failed" for answer in answers),
        policy=score_policy(results, policy),
        questions=tuple(score_question(question, read, policy, precision) for question in policy.questions.values()),
    )


def _check(precision: float) -> None:
    if not 0 < precision < 1:
        raise ValueError(f"precision is {precision:g}, but must lie above 0 and below 1, as 0.98 does.")
