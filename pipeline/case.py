"""One lead before one policy: who it is, what follows for its owner and consent, and how each row fares."""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline.answers import DIGITS
from pipeline.consent import Channel, standing
from pipeline.facts import Facts
from pipeline.lead import Consent
from pipeline.policy import Policy
from pipeline.policy.rows import OWNER_FIELDS, Attempt, Outcome, Row, Situation, Verb
from pipeline.questions import CONTACT_ALLOWED, DUPLICATE
from pipeline.reasons import why_matched, why_opted_out
from pipeline.rotation import Skip
from pipeline.verdict import BuiltIn, Stage, Step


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

        self._settle(merges=False)
        self.identity = self._identity()
        if known.candidate and self.identity and self.identity.then.verb == "merge":
            self._settle(merges=True)

        self._rows: list[tuple[Attempt, Stage]] = [(self._try(row), "rules") for row in policy.rules]
        self._rows += [
            (self._try(row), "model")
            for row in policy.thresholds
            if not _settles_identity(row) and facts.answers.state != "skipped"
        ]

    def matching(self, *verbs: Verb, or_unanswered: bool = False) -> Iterator[Cause]:
        """The rows with one of these outcomes that match, in the policy's order."""
        for attempt, stage in self._rows:
            if attempt.row.then.verb in verbs:
                if attempt.matched:
                    yield self._cause(attempt, stage)
                elif or_unanswered and self._is_unanswered(attempt):
                    yield self._doubt(attempt.row)

    def unanswered(self, *verbs: Verb) -> Iterator[Cause]:
        """An escalation for each row with one of these outcomes that a missing answer leaves open."""
        return (self._doubt(a.row) for a, _ in self._rows if a.row.then.verb in verbs and self._is_unanswered(a))

    def can_follow(self, cause: Cause) -> bool:
        """Not a waived row, nor one that gives the lead to an owner who is missing or has left."""
        if cause.then.verb != "assign":
            return cause.rule not in self.facts.waived
        to = cause.then.to or ""
        return self.owners.get(to, to) not in (None, *self.policy.departed)

    def recipient(self, outcome: Outcome | None) -> tuple[str | None, str | None]:
        """The team and the owner under an `assign`. With none, those that the person or account has already."""
        if outcome is None:
            owner = self.owners["person_owner"] or self.owners["account_owner"]
        elif outcome.to is None or outcome.to in self.policy.teams:
            return outcome.to, None
        else:
            owner = self.owners.get(outcome.to, outcome.to)
        membership = self.policy.member(owner) if owner else None
        return membership[0] if membership else None, owner

    @property
    def trace(self) -> tuple[Step, ...]:
        rows = (*self.policy.rules, *self.policy.thresholds)
        tried = (self._attempts[row.id] for row in rows if row.id in self._attempts)
        return tuple(attempt.step(waived=attempt.row.id in self.facts.waived) for attempt in tried)

    @property
    def warnings(self) -> tuple[str, ...]:
        warnings = list(self.facts.lead.warnings)
        if self.facts.answers.partly_read:
            warnings.append("The message is too long for the model, which read only its start and its end.")
        if self.facts.answers.state == "failed":
            warnings.append("The model failed, so no threshold on its answers could be tried.")
        if self._calls_ruled_out and not self.opt_outs:
            warnings.append("Do not call: this person or number has opted out of phone calls.")
        return tuple(warnings)

    @property
    def why_withdrawn(self) -> str:
        return why_opted_out(self.opt_outs[0]) if self.opt_outs else "the lead says that consent is withdrawn"

    def _settle(self, *, merges: bool) -> None:
        """Works out the stored fields, for the lead as itself or as the candidate's person."""
        lead, known = self.facts.lead, self.facts.known
        person = known.candidate.person if merges and known.candidate else known.person
        self.merges = merges

        person_owner = person.owner if person else None
        account_owner = self.policy.named_account_owner(lead) or known.account_owner
        owners = dict(zip(OWNER_FIELDS, (person_owner, account_owner), strict=True))
        departed = dict.fromkeys(owner for owner in owners.values() if owner and owner in self.policy.departed)
        self.owners = {field: None if owner in departed else owner for field, owner in owners.items()}
        self.departed_owners = tuple(Skip(owner, "has left") for owner in departed)

        entries = known.consent + (person.consent if person else ())
        channel: Channel = "phone" if lead.phone and not lead.email else "email"
        ledger = standing(entries, channel)
        self.opt_outs = ledger.opt_outs
        self._calls_ruled_out = bool(standing(entries, "phone").opt_outs)
        self.consent: Consent = "granted" if ledger.granted and lead.consent == "not_given" else lead.consent
        if ledger.opt_outs:
            # A ticked box lifts nothing, but it earns a reviewer's look in place of a block.
            ticked_since = lead.consent == "granted" and self.facts.at > ledger.opt_outs[-1].occurred_at
            self.consent = "not_given" if ticked_since else "withdrawn"

        stored = {**self.owners, "consent": self.consent, "source": self.facts.source}
        self._situation = Situation(lead, stored, self.probabilities)

    def _identity(self) -> Cause | None:
        """Is it someone known? An exact match skips the rows that test `duplicate`. Otherwise the first one counts."""
        known = self.facts.known
        if known.matched_by:
            why = "it was merged before" if known.matched_by == "merge" else f"it has the same {known.matched_by}"
            return Cause(Outcome("merge"), BuiltIn.EXACT_MATCH, "rules", why)
        for row in filter(_settles_identity, self.policy.thresholds):
            attempt = self._try(row)
            if attempt.matched and known.candidate and row.id not in self.facts.waived:
                may_have_opted_out = bool(standing(known.candidate.person.consent, "email").opt_outs)
                return self._cause(attempt, "model")._replace(about_contact=may_have_opted_out)
        return None

    def _try(self, row: Row) -> Attempt:
        self._attempts[row.id] = row.attempt(self._situation)
        return self._attempts[row.id]

    def _cause(self, attempt: Attempt, stage: Stage) -> Cause:
        row = attempt.row
        is_opt_out = row.tests("consent") and self.consent == "withdrawn"
        why = self.why_withdrawn if is_opt_out else why_matched(attempt, self.facts, self.policy.sizes)
        return Cause(row.then, row.id, stage, why, row.tests("consent", CONTACT_ALLOWED.name), is_opt_out)

    def _is_unanswered(self, attempt: Attempt) -> bool:
        """A model that failed outright leaves every row open, and has a rule of its own."""
        return attempt.matched is None and self.facts.answers.state == "answered"

    def _doubt(self, row: Row) -> Cause:
        missing = [name for name in self.policy.questions if row.tests(name) and name not in self.probabilities]
        why = f"the model has no answer to {' or '.join(missing)}, which {row.id} tests"
        return Cause(Outcome("escalate"), row.id, "model", why, row.tests(CONTACT_ALLOWED.name))


def _settles_identity(row: Row) -> bool:
    return row.then.verb in ("merge", "review") and row.tests(DUPLICATE.name)
