"""What follows from a lead and a policy."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from pipeline.answers import Probabilities
from pipeline.rotation import Skip

Action = Literal["block", "review", "escalate", "reject", "merge", "assign"]
Stage = Literal["rules", "model", "llm", "human"]
Contactable = Literal["yes", "review", "no"]


class BuiltIn(StrEnum):
    """The deciding rules that are no row of a policy."""

    EXACT_MATCH = "exact-match"
    PERSON_IN_DOUBT = "person-in-doubt"
    OTHERWISE = "otherwise"
    OPTED_OUT = "opted-out"
    TICKED_AFTER_OPT_OUT = "opt-in-after-opt-out"
    MODEL_UNAVAILABLE = "model-unavailable"
    UNREAD_TEXT = "unread-text"
    NOBODY_AVAILABLE = "nobody-available"
    REVIEWER = "reviewer"


class Step(Struct, frozen=True, omit_defaults=True):
    """A row that was tried, as the log shows it."""

    rule: str
    matched: bool
    value: float | None = None
    above: float | None = None
    below: float | None = None
    entry: str | None = None
    unanswered: bool = False
    waived: bool = False


class Verdict(Struct, frozen=True, kw_only=True):
    action: Action
    stage: Stage
    rule: str
    why: str
    contact: Contactable
    team: str | None = None
    owner: str | None = None
    merges: bool = False
    """The lead is the candidate's person."""
    doubtful_duplicate: bool = False
    opts_out: Literal["stated", "read"] | None = None
    """A withdrawal to record: stated in a field, or read from the text by a model."""
    opted_out: bool = False
    """It is stopped by a withdrawal that is stated or recorded, which no release waives."""
    brief: bool = False
    holds: frozenset[str] = frozenset()
    """The ids of all the rows that stop the lead, which a release waives."""
    doubts: tuple[str, ...] = ()
    """For `escalate`: the questions to put to the LLM."""
    probabilities: Probabilities = {}
    trace: tuple[Step, ...] = ()
    skipped: tuple[Skip, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def goes_ahead(self) -> bool:
        return self.action in ("assign", "merge")

    @property
    def needs_turn(self) -> bool:
        return self.goes_ahead and self.owner is None

    @property
    def reason(self) -> str:
        owner = f"{self.owner} ({self.team})" if self.team else self.owner
        outcome = {
            "block": "Blocked",
            "review": "Held for review",
            "escalate": "Passed to the LLM",
            "reject": "Rejected",
            "merge": f"Merged with an earlier lead, for {owner}",
            "assign": f"Assigned to {owner}",
        }[self.action]
        skips = "; ".join(f"{skip.owner} {skip.why}" for skip in self.skipped)
        return f"{outcome}: {self.why.rstrip('.')}." + (f" Passed over: {skips}." if skips else "")
