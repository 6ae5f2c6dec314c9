"""One lead before one policy: who it is, and how each row fares."""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline.answers import DIGITS
from pipeline.background import Background
from pipeline.consent import channel_of, standing
from pipeline.facts import Facts
from pipeline.policy import Policy
from pipeline.policy.rows import Attempt, Outcome, Row, Situation, Verb
from pipeline.questions import CONTACT_ALLOWED, DUPLICATE, OWNER
from pipeline.reasons import why_matched, why_opted_out, why_unanswered
from pipeline.verdict import BuiltIn, Stage, Step

SURE = 0.95
"""When no row chose an owner, an answer above this is not what was missing."""


class Cause(NamedTuple):
    """Something that speaks for an outcome: a row that matched, or a built-in rule."""

    then: Outcome
    rule: str
    stage: Stage
    why: str
    about_contact: bool = False
    is_opt_out: bool = False
    """It rests on a withdrawal that is stated or recorded, which no release waives."""


class Case:
    def __init__(self, facts: Facts, policy: Policy) -> None:
        self.facts, self.policy = facts, policy
        known = facts.known
        likeness = known.candidate.likeness.probability if known.candidate else 0.0
        duplicate = 1.0 if known.matched_by else round(likeness, DIGITS)
        self.probabilities = {
            DUPLICATE.name: {"yes": duplicate, "no": round(1 - duplicate, DIGITS)},
            **facts.answers.probabilities(policy.sizes),
        }
        self._attempts: dict[str, Attempt] = {}

        # Identity comes first, since a merge brings the other person's owner and consent to every other row.
        self.background = Background.of(facts, known.person, policy)
        self.identity = self._identity()
        self.merges = False
        if known.candidate and self.identity and self.identity.then.verb == "merge":
            self.background, self.merges = Background.of(facts, known.candidate.person, policy), True

        situation = self._situation()
        self._rows: list[tuple[Attempt, Stage]] = [(self._try(row, situation), "rules") for row in policy.rules]
        if facts.answers.state != "skipped":
            self._rows += [(self._try(row, situation), "model") for row in policy.thresholds if not row.is_on_identity]
        self._open = [(attempt, stage) for attempt, stage in self._rows if attempt.matched is not False]

    def matching(self, *verbs: Verb, or_unanswered: bool = False) -> Iterator[Cause]:
        """The rows with one of these outcomes that match, in the policy's order."""
        for attempt, stage in self._open:
            if attempt.row.then.verb in verbs:
                if attempt.matched:
                    yield self._cause(attempt, stage)
                elif or_unanswered and self._is_unanswered(attempt):
                    yield _doubt(attempt)

    def unanswered(self, *verbs: Verb) -> Iterator[Cause]:
        """An escalation for each row with one of these outcomes that a missing answer leaves open."""
        return (_doubt(a) for a, _ in self._open if a.row.then.verb in verbs and self._is_unanswered(a))

    def can_follow(self, cause: Cause) -> bool:
        """Not a waived row, nor one that gives the lead to an owner who is missing or has left."""
        if cause.then.verb != "assign":
            return cause.rule not in self.facts.waived
        to = cause.then.to or ""
        return self.background.owners.get(to, to) not in (None, *self.policy.departed)

    def recipient(self, outcome: Outcome | None) -> tuple[str | None, str | None]:
        """The team and the owner under an `assign`. With none, those that the person or account has already."""
        owners = self.background.owners
        if outcome is None:
            owner = owners["person_owner"] or owners["account_owner"]
        elif outcome.to is None or outcome.to in self.policy.teams:
            return outcome.to, None
        else:
            owner = owners.get(outcome.to, outcome.to)
        return self.policy.team_of(owner), owner

    def in_doubt(self, cause: Cause) -> list[str]:
        """The questions on which an escalation turns."""
        if cause.rule != BuiltIn.OTHERWISE:
            rows = [attempt.row for attempt, _ in self._rows if attempt.row.id == cause.rule]
            return [name for name in self.policy.questions if any(row.tests(name) for row in rows)]
        rows = [row for row in self.policy.thresholds if row.then.verb in ("assign", "reject")]
        tested = [name for name in self.policy.questions if any(row.tests(name) for row in rows)]
        return [name for name in tested if name == OWNER.name or self._is_unsure(name)]

    def _is_unsure(self, question: str) -> bool:
        return max(self.probabilities.get(question, {}).values(), default=0) <= SURE

    @property
    def trace(self) -> tuple[Step, ...]:
        rows = (*self.policy.rules, *self.policy.thresholds)
        tried = (self._attempts[row.id] for row in rows if row.id in self._attempts)
        return tuple(attempt.step(waived=attempt.row.id in self.facts.waived) for attempt in tried)

    @property
    def warnings(self) -> tuple[str, ...]:
        warnings = [*self.facts.lead.warnings, *self.facts.answers.warnings]
        if self.facts.answers.partly_read:
            warnings.append("The message is too long for the model, which read only its start and its end.")
        if self.facts.answers.state == "failed":
            warnings.append("The model gave no answers, so no threshold on them could be tried.")
        if self.background.refuses_calls and not self.background.opt_outs:
            warnings.append("Do not call: this person or number has opted out of phone calls.")
        return tuple(warnings)

    def _identity(self) -> Cause | None:
        """Is it someone known? An exact match skips the rows that test `duplicate`. Otherwise the first one counts."""
        known = self.facts.known
        if known.matched_by:
            why = "it was merged before" if known.matched_by == "merge" else f"it has the same {known.matched_by}"
            return Cause(Outcome("merge"), BuiltIn.EXACT_MATCH, "rules", why)
        situation = self._situation()
        for row in (row for row in self.policy.thresholds if row.is_on_identity):
            attempt = self._try(row, situation)
            if known.candidate and attempt.matched is not False and row.id not in self.facts.waived:
                doubt = Cause(Outcome("review"), row.id, "model", why_unanswered(attempt))
                cause = self._cause(attempt, "model") if attempt.matched else doubt
                their_opt_outs = standing(known.candidate.person.consent, channel_of(self.facts.lead)).opt_outs
                return cause._replace(about_contact=bool(their_opt_outs))
        return None

    def _situation(self) -> Situation:
        stored = {**self.background.owners, "consent": self.background.consent, "source": self.facts.source}
        return Situation(self.facts.lead, stored, self.probabilities, self.facts.picks)

    def _try(self, row: Row, situation: Situation) -> Attempt:
        attempt = self._attempts[row.id] = row.attempt(situation)
        return attempt

    def _cause(self, attempt: Attempt, stage: Stage) -> Cause:
        row, background = attempt.row, self.background
        if row.then.verb in ("opt_out", "block") and row.tests("consent") and background.consent == "withdrawn":
            why = why_opted_out(background.opt_outs)
            return Cause(row.then, row.id, stage, why, about_contact=True, is_opt_out=True)
        why = why_matched(attempt, self.facts, self.policy.sizes)
        return Cause(row.then, row.id, stage, why, _is_about_contact(row))

    def _is_unanswered(self, attempt: Attempt) -> bool:
        """A model that failed outright leaves every row open, and has a rule of its own."""
        return attempt.matched is None and self.facts.answers.state == "answered"


def _doubt(attempt: Attempt) -> Cause:
    row = attempt.row
    return Cause(Outcome("escalate"), row.id, "model", why_unanswered(attempt), _is_about_contact(row))


def _is_about_contact(row: Row) -> bool:
    return row.then.verb == "opt_out" or row.tests("consent", CONTACT_ALLOWED.name)
