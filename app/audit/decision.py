"""A decision as users see it, and the part of it that can be erased."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from msgspec import Meta, Struct

from pipeline.facts import Facts
from pipeline.identity import Evidence
from pipeline.rotation import Skip
from pipeline.verdict import Action, Contactable, Stage, Step


class Duplicate(Struct):
    """The stored person whom the lead is most like, short of an exact match."""

    person_id: UUID
    evidence: tuple[Evidence, ...]
    doubtful: Annotated[bool, Meta(description="A reviewer is asked whether the two are one person.")]


class LlmAnswer(Struct, kw_only=True):
    """What came of an escalation."""

    picks: Annotated[dict[str, str], Meta(description="By question, without those of which it was unsure.")] = {}
    reason: str | None = None
    error: Annotated[str | None, Meta(description="Why there is no answer.")] = None
    prompt_version: str | None = None
    model: str
    input_tokens: int
    output_tokens: int
    cost: Annotated[float, Meta(description="In dollars.")]


class Decision(Struct, kw_only=True):
    id: UUID
    lead_id: UUID
    person_id: Annotated[UUID, Meta(description="The person as known at the time of the decision.")]
    supersedes: UUID | None
    decided_at: datetime
    action: Action
    stage: Stage
    rule: Annotated[str, Meta(description="The id of the deciding row of the policy, or a built-in id.")]
    reason: str
    team: str | None
    owner: str | None
    contact: Contactable
    probabilities: dict[str, dict[str, float]]
    trace: tuple[Step, ...]
    skipped: Annotated[tuple[Skip, ...], Meta(description="Who could not take the lead, and why.")]
    duplicate: Duplicate | None
    brief: Annotated[bool, Meta(description="A `brief` row matched: a good reply needs research.")]
    warnings: tuple[str, ...]
    policy_version: str
    decider: Annotated[str | None, Meta(description="Who gave the probabilities. Null when no model answered.")]
    model_version: str | None
    llm: LlmAnswer | None
    reviewer: str | None
    source: str
    input: dict[str, Any]
    erased: Annotated[bool, Meta(description="The person was erased, and with them the input, reason and trace.")] = (
        False
    )


class Details(Struct, kw_only=True):
    """All of a decision that may hold personal data."""

    input: dict[str, Any]
    facts: Facts
    reason: str
    trace: tuple[Step, ...]
    skipped: tuple[Skip, ...]
    warnings: tuple[str, ...]
    holds: frozenset[str]
    doubtful_duplicate: bool
    brief: bool
    doubts: tuple[str, ...] = ()
    llm: LlmAnswer | None = None


class Entry(Struct):
    """A decision with what it takes to make it again."""

    decision: Decision
    details: Details
