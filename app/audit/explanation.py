"""One decision, told in words."""

from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from msgspec import Struct
from sqlalchemy import select

from app.audit import log
from app.audit.decision import Decision, Details
from app.sinks import service as deliveries
from app.store.database import Database
from app.store.tables import decisions, erasures, policy_activations, records
from pipeline.policy.rows import Bounds
from pipeline.verdict import Step

MOST_DELIVERIES = 100
_DONE = {
    "assign": "assigned",
    "merge": "merged with an earlier one and given",
    "review": "held for review",
    "escalate": "passed to the LLM",
    "reject": "rejected",
    "block": "blocked",
}
_CONTACT = {
    "yes": "Nothing forbade contact.",
    "review": "Whether the person may be contacted was left to a reviewer.",
    "no": "The person was not to be contacted.",
}


class Section(Struct):
    title: str
    lines: list[str]


class Explanation(Struct):
    decision_id: UUID
    sections: list[Section]


async def explain(database: Database, decision_id: UUID) -> Explanation:
    decision, details = await log.find(database, decision_id)
    told = {
        "What was decided": [*_outcome(decision)],
        "The lead": [*_lead(decision, details)] if details else [await _erasure(database, decision)],
        "Who decided": [*_decider(decision), await _policy(database, decision)],
        "Probabilities": [_answers(question, answers) for question, answers in decision.probabilities.items()],
        "Rows tried": [_step(step) for step in decision.trace],
        "Before and after": await _history(database, decision),
    }
    return Explanation(decision_id, [Section(title, lines) for title, lines in told.items() if lines])


def _outcome(decision: Decision) -> Iterator[str]:
    team = f" ({decision.team})" if decision.team else ""
    to = f" to {decision.owner}{team}" if decision.action in ("assign", "merge") else ""
    yield f"On {_time(decision.decided_at)}, the lead was {_DONE[decision.action]}{to}, by the rule {decision.rule}."
    if not decision.erased:
        yield f"The reason given: {decision.reason}"
    yield _CONTACT[decision.contact]
    yield from (f"Warning: {warning}" for warning in decision.warnings)


def _lead(decision: Decision, details: Details) -> Iterator[str]:
    lead, known = details.facts.lead, details.facts.known
    who = ", ".join(filter(None, (lead.name, lead.email, lead.phone, lead.company))) or "someone who gave no name"
    yield f"It came from {who}, by way of {decision.source}."
    if lead.message:
        yield f'It says: "{" ".join(lead.message.split())}"'
    if known.matched_by:
        yield f"The person was known already, by {known.matched_by}."
    if decision.duplicate:
        findings = ", ".join(evidence.finding for evidence in decision.duplicate.evidence)
        yield f"It was compared with the person {decision.duplicate.person_id}: {findings}."


async def _erasure(database: Database, decision: Decision) -> str:
    theirs = select(erasures).join(records, records.c.person_id == erasures.c.person_id)
    if erasure := (await database.run(theirs.where(records.c.id == decision.lead_id))).first():
        return f"The person was erased on {_time(erasure.erased_at)} by {erasure.erased_by} (cause: {erasure.cause})."
    return "Its details are gone, and no erasure accounts for that. Run `leadgate audit verify`."


def _decider(decision: Decision) -> Iterator[str]:
    yield {
        "rules": "An exact rule decided.",
        "model": "The model's answers decided, held against the policy's thresholds.",
        "llm": "The model was in doubt, so an LLM was asked.",
        "human": f"{decision.reviewer} decided.",
    }[decision.stage]
    if decision.model_version:
        yield f"The model {decision.model_version} read the lead."
    if decision.llm and decision.llm.picks:
        picks = ", ".join(f"{pick} for {question}" for question, pick in decision.llm.picks.items())
        yield f"The LLM {decision.llm.model} picked {picks}."


async def _policy(database: Database, decision: Decision) -> str:
    earlier = select(policy_activations).where(policy_activations.c.activated_at <= decision.decided_at)
    latest = earlier.filter_by(version=decision.policy_version).order_by(policy_activations.c.id.desc()).limit(1)
    told = f"The policy was version {decision.policy_version}"
    if applied := (await database.run(latest)).first():
        why = f": {applied.reason.rstrip('.')}" if applied.reason else ""
        return f"{told}, which {applied.author} applied on {_time(applied.activated_at)}{why}."
    return f"{told}, which was given to one command and was not the active one."


def _answers(question: str, answers: dict[str, float]) -> str:
    likeliest_first = sorted(answers, key=answers.__getitem__, reverse=True)
    return f"{question}: " + ", ".join(f"{answer} {answers[answer]:g}" for answer in likeliest_first)


def _step(step: Step) -> str:
    result = "lacked an answer" if step.unanswered else "matched" if step.matched else "did not match"
    bounds = [
        f"{side} {bound:g}" for side, bound in (("above", step.above), ("below", step.below)) if bound is not None
    ]
    notes = (
        step.value is not None and f"it takes a value {' and '.join(bounds)}, and found {step.value:g}",
        not (step.matched or step.unanswered) and _is_within_bounds(step) and "another of its conditions failed",
        step.entry and f'it found "{step.entry}"',
        step.waived and "a reviewer had waived it",
    )
    said = "; ".join(note for note in notes if note)
    return f"{step.rule} {result}: {said}." if said else f"{step.rule} {result}."


def _is_within_bounds(step: Step) -> bool:
    return step.value is not None and Bounds(step.above, step.below).include(step.value)


async def _history(database: Database, decision: Decision) -> list[str]:
    lines = [f"It superseded the decision {decision.supersedes}."] if decision.supersedes else []
    later = (await database.run(select(decisions).filter_by(supersedes=decision.id))).first()
    if later:
        lines.append(f"On {_time(later.decided_at)}, the decision {later.id} ({later.action}) superseded it.")
    else:
        lines.append("It is the latest decision on this lead.")
    sent = await deliveries.listed(database, None, MOST_DELIVERIES, decision_id=decision.id)
    return lines + [f"Delivery to {one.sink}: {one.state}. {one.reason or ''}".strip() for one in sent.items]


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d at %H:%M:%S} UTC"
