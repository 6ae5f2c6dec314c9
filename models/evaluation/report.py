"""The result of an evaluation. Its JSON is a contract: fields may be added, but keep their names and meanings."""

from typing import Literal

from msgspec import Struct

from models.evaluation.shares import Share
from pipeline.verdict import Action


class Suggestion(Struct, frozen=True, kw_only=True):
    """The lowest threshold at which an option surely has the wanted precision, or why there is none."""

    status: Literal["found", "too_few_labels", "out_of_reach"]
    above: float | None = None
    precision: Share | None = None
    coverage: Share | None = None
    """The leads above it, out of all that were scored."""
    recall: Share | None = None
    labels_needed: int | None = None
    """About how many leads labelled with this option it would take in all."""


class OptionReport(Struct, frozen=True, kw_only=True):
    option: str
    labelled: int
    failed: int
    unanswered: int
    precision: Share
    recall: Share
    f1: float | None
    policy_above: float | None
    suggestion: Suggestion


class ReliabilityBin(Struct, frozen=True, kw_only=True):
    start: float
    end: float
    mean_probability: float | None
    accuracy: Share


class CurvePoint(Struct, frozen=True, kw_only=True):
    above: float
    coverage: Share
    precision: Share


class AboveThreshold(Struct, frozen=True, kw_only=True):
    coverage: Share
    precision: Share


class QuestionReport(Struct, frozen=True, kw_only=True):
    question: str
    ask: str
    labelled: int
    """The failed, the unanswered, and the scored, which are `accuracy.total`."""
    failed: int
    unanswered: int
    accuracy: Share
    macro_f1: float | None
    calibration_error: float | None
    above_threshold: AboveThreshold | None
    """For `owner` only."""
    options: tuple[OptionReport, ...]
    confusion: dict[str, dict[str, int]]
    """Counts by label, then by answer. Zeros are left out."""
    reliability: tuple[ReliabilityBin, ...]
    coverage_curve: tuple[CurvePoint, ...]


class RouteReport(Struct, frozen=True, kw_only=True):
    action: Action
    team: str | None
    leads: Share
    precision: Share


class ListedLead(Struct, frozen=True, kw_only=True):
    position: int
    """Among the leads of the file, from 1."""
    action: Action
    rule: str
    excerpt: str


class Mistakes(Struct, frozen=True, kw_only=True):
    share: Share
    failed: int
    leads: tuple[ListedLead, ...]


class PolicyReport(Struct, frozen=True, kw_only=True):
    automatic: Share
    """Routed with no LLM or person."""
    automatic_precision: Share
    failed: int
    routes: tuple[RouteReport, ...]
    opt_outs_approved: Mistakes
    high_risks_approved: Mistakes
    harmless_buyers_held: Mistakes
    harmless_buyers_without_owner: Mistakes


class Report(Struct, frozen=True, kw_only=True):
    model_version: str | None
    policy_version: str
    wanted_precision: float
    leads: int
    failed: int
    first_error: str | None = None
    policy: PolicyReport
    questions: tuple[QuestionReport, ...]
