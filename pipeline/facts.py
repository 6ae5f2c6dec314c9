"""All that `decide()` sees besides the policy. It is stored with each decision, which can so be made again."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from msgspec import Struct

from pipeline.answers import Answers
from pipeline.consent import ConsentEntry
from pipeline.identity import Likeness
from pipeline.lead import Lead


class Person(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Someone in the store, with all who are merged into them."""

    id: UUID
    owner: str | None = None
    consent: tuple[ConsentEntry, ...] = ()
    in_doubt: bool = False
    """A reviewer has yet to say whether they are someone known from before."""


class Candidate(Struct, frozen=True):
    """The stored person whom a lead is most like."""

    person: Person
    likeness: Likeness


class Known(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the store holds that bears on a lead."""

    person: Person | None = None
    """Who the lead certainly is."""
    matched_by: Literal["record id", "e-mail address", "merge"] | None = None
    """None for a person's first lead, which has a `person` only when it is decided again."""
    candidate: Candidate | None = None
    consent: tuple[ConsentEntry, ...] = ()
    """The entries for the lead's own addresses, whoever made them."""
    account_owner: str | None = None


class Facts(Struct, frozen=True, omit_defaults=True):
    lead: Lead
    source: str
    at: datetime
    """When the lead happened, which may be long before it arrived."""
    known: Known
    answers: Answers
    waived: frozenset[str] = frozenset()
    """The ids of the rows from which a reviewer has released the lead."""
    has_llm: bool = False
    escalation_is_over: bool = False
    """Only a lead's first reading can escalate. Doubt that outlasts it is for a person."""
    picks: dict[str, str] = {}
    """The LLM's answers to the questions that were in doubt."""
