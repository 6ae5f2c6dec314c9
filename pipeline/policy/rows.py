"""Rules and thresholds, which share one shape and one evaluator."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

from pipeline.answers import Probabilities
from pipeline.lead import Lead
from pipeline.policy.fields import Field, plain, whole_words
from pipeline.questions import DUPLICATE
from pipeline.verdict import Step

Verb = Literal["opt_out", "block", "review", "escalate", "reject", "merge", "assign", "brief"]
OWNER_FIELDS = ("person_owner", "account_owner")


class Situation(NamedTuple):
    """What a row is tried against."""

    lead: Lead
    stored: Mapping[str, str | None]
    """The fields that only the store knows. One that is left out is not known yet."""
    probabilities: Probabilities
    picks: Mapping[str, str] = {}
    """An LLM's answers. Each stands in for the probabilities of its question, and is itself none."""


class Finding(Struct, frozen=True):
    holds: bool | None
    """None when the answer or the field is not known. Doubt is neither a yes nor a no."""
    words: str = ""
    value: float | None = None
    entry: str | None = None


class Bounds(Struct, frozen=True):
    above: float | None = None
    below: float | None = None

    def include(self, value: float) -> bool:
        return (self.above is None or value > self.above) and (self.below is None or value < self.below)

    def words(self, spec: str) -> str:
        sides = (("above", self.above), ("below", self.below))
        return " and ".join(f"{side} {bound:{spec}}" for side, bound in sides if bound is not None)


_UNBOUNDED = Bounds()


class ProbabilityTest(Struct, frozen=True):
    question: str
    option: str
    bounds: Bounds

    def check(self, situation: Situation) -> Finding:
        if pick := situation.picks.get(self.question):
            holds = self.bounds.include(float(pick == self.option))
            return Finding(holds, f"the LLM picked {pick} for {self.question}", entry=pick)
        p = situation.probabilities.get(self.question, {}).get(self.option)
        if p is None:
            return Finding(None)
        if not self.bounds.include(p):
            return Finding(False, value=p)
        name = self.option if self.question == "owner" else f"{self.question}.{self.option}"
        # Two decimals, unless they would have it say "0.90, above 0.90".
        bounds = [bound for bound in (self.bounds.above, self.bounds.below) if bound is not None]
        spec = ".2f" if all(round(bound, 2) == bound != round(p, 2) for bound in bounds) else "g"
        return Finding(True, f"{name} is {p:{spec}}, {self.bounds.words(spec)}", p)


class FieldTest(Struct, frozen=True):
    name: str
    field: Field
    test: Literal["present", "missing", "in", "not_in", "has", "between"]
    entries: dict[str, str] = {}
    """As they are compared, and as ops wrote them."""
    list_name: str | None = None
    bounds: Bounds = _UNBOUNDED

    def check(self, situation: Situation) -> Finding:
        if self.field.of_lead:
            return self._check(self.field.of_lead(situation.lead))
        if self.name not in situation.stored:
            return Finding(None)
        value = situation.stored[self.name]
        return self._check((plain(value),) if value else ())

    def _check(self, values: tuple[str, ...]) -> Finding:
        match self.test:
            case "missing":
                return Finding(not values, f"it has no {self.name}")
            case "present":
                owned = f"this {self.name.removesuffix('_owner')} has an owner already"
                return Finding(bool(values), owned if self.name in OWNER_FIELDS else f"it gives {self.name}")
            case "not_in":
                unlisted = not any(value in self.entries for value in values)
                return Finding(unlisted, f"{self.name} is not on {self.list_name or 'the list'}")
            case "between":
                number = next((n for n in map(_number, values) if n is not None and self.bounds.include(n)), None)
                return Finding(number is not None, f"{self.name} is {self.bounds.words(',.12g')}", number)
            case "has":
                text = "\n".join(map(whole_words, values))
                entry = next((entry for phrase, entry in self.entries.items() if phrase in text), None)
                said = f'{self.name} has "{entry}"'
            case "in":
                entry = next((self.entries[value] for value in values if value in self.entries), None)
                said = f"{self.name} is {entry}"
        return Finding(
            entry is not None, f"{said}, which is on {self.list_name}" if self.list_name else said, None, entry
        )


class Outcome(Struct, frozen=True):
    verb: Verb
    to: str | None = None
    """For `assign`: a team, an owner's address, or one of OWNER_FIELDS."""


class Row(Struct, frozen=True):
    id: str
    conditions: tuple[FieldTest | ProbabilityTest, ...]
    then: Outcome
    line: int

    def tests(self, *names: str) -> bool:
        """Whether it tests one of these fields or questions."""
        return any((c.name if isinstance(c, FieldTest) else c.question) in names for c in self.conditions)

    @property
    def is_on_identity(self) -> bool:
        """Whether it says who a lead is."""
        return self.then.verb in ("merge", "review") and self.tests(DUPLICATE.name)

    def attempt(self, situation: Situation) -> "Attempt":
        findings = []
        matched: bool | None = True
        for condition in self.conditions:
            findings.append(finding := condition.check(situation))
            if not finding.holds and matched is not False:
                matched = finding.holds
        return Attempt(self, findings, matched)


class Attempt(Struct, frozen=True):
    row: Row
    findings: list[Finding]
    matched: bool | None

    @property
    def words(self) -> str:
        return " and ".join(finding.words for finding in self.findings)

    @property
    def unanswered(self) -> list[str]:
        """The questions that leave it open."""
        pairs = zip(self.row.conditions, self.findings, strict=True)
        return sorted({c.question for c, f in pairs if isinstance(c, ProbabilityTest) and f.holds is None})

    def step(self, *, waived: bool) -> Step:
        value, bounds, entry = None, _UNBOUNDED, None
        for condition, finding in zip(self.row.conditions, self.findings, strict=True):
            if value is None and finding.value is not None:
                value, bounds = finding.value, condition.bounds
            entry = entry or finding.entry
        return Step(
            rule=self.row.id,
            matched=bool(self.matched),
            value=value,
            above=bounds.above,
            below=bounds.below,
            entry=entry,
            unanswered=self.matched is None,
            waived=waived and self.matched is not False,
        )


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) < 1e300 else None
