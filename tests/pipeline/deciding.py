"""The core without a store or a model: the test says what is known and what the model answered."""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from msgspec.structs import replace

from pipeline.answers import SKIPPED, Answers
from pipeline.consent import ConsentEntry
from pipeline.decide import decide
from pipeline.facts import Candidate, Facts, Known, Person
from pipeline.identity import Evidence, Likeness
from pipeline.normalising import normalise
from pipeline.policy import parse_policy
from pipeline.questions import BUILT_IN
from pipeline.review import Review, consent_changes, reviewed
from pipeline.rotation import Rotation
from pipeline.turns import with_owner

EXAMPLE = (Path(__file__).parent.parent / "example-policy.yaml").read_text()
MONDAY = datetime(2027, 9, 6, 10, tzinfo=UTC)
MIRA = {"name": "Mira Holt", "email": "mira@alder.example", "message": "What does it cost?"}
STRANGER = Known()
_HARMLESS = {"owner": "smb", "contact_allowed": "yes", "brand_risk": "low", "llm_required": "no", "priority": "normal"}


def policy_of(text, **files):
    def read_list(name):
        if name not in files:
            raise FileNotFoundError(2, "No such file or directory")
        return files[name]

    return parse_policy(text, "policy.yaml", read_list)


def edited(old, new, text=EXAMPLE):
    assert old in text
    return text.replace(old, new, 1)


def with_row(section, row, text=EXAMPLE):
    """The policy with one more row, at the top of `rules` or `thresholds`."""
    return edited(f"\n{section}:\n", f"\n{section}:\n  - {row}\n", text)


def model_says(**answers):
    """A harmless small buyer, but for these answers: an option that is certain, or some probabilities."""
    given = {}
    for name, answer in (_HARMLESS | answers).items():
        unnamed = dict.fromkeys(BUILT_IN[name].options if name in BUILT_IN else (), 0.0)
        if answer is not None:
            given[name] = unnamed | ({answer: 1.0} if isinstance(answer, str) else answer)
    return Answers(given=given)


HARMLESS = model_says()


def on(month, day=1):
    return datetime(2027, month, day, tzinfo=UTC)


def entry(kind, at, address="home", channel="all", **rest):
    return ConsentEntry(kind=kind, address=address, channel=channel, occurred_at=at, source="form", **rest)


def returning(owner=None, *consent):
    return Known(person=Person(id=UUID(int=1), owner=owner, consent=consent), matched_by="e-mail address")


def lookalike(probability, owner=None, *consent):
    evidence = (Evidence("name", "same surname", 4.0), Evidence("email", "another address", -1.0))
    person = Person(id=UUID(int=1), owner=owner, consent=consent)
    return Known(candidate=Candidate(person, Likeness(probability, evidence)))


_EXAMPLE_POLICY = policy_of(EXAMPLE)


class Router:
    """Takes the steps that the service takes, with the rotations in memory."""

    def __init__(self, text=EXAMPLE, **files):
        self.policy = _EXAMPLE_POLICY if text == EXAMPLE else policy_of(text, **files)
        self.rotations = defaultdict(Rotation)

    def send(self, answers=HARMLESS, known=STRANGER, at=MONDAY, **fields):
        """A lead from Mira, but for these fields."""
        lead = normalise(MIRA | fields)
        self.facts = Facts(lead, "Webinar", at, known, SKIPPED if self.policy.screens_out(lead) else answers)
        return self._record(decide(self.facts, self.policy))

    def review(self, action, answers=None, known=None, **rest):
        """Answers the latest verdict, on the facts as they are by now."""
        review, holds = Review(action, **rest), self.verdict.holds
        facts = replace(self.facts, known=known or self.facts.known, answers=answers or self.facts.answers)
        changes = consent_changes(review, facts, holds, "rita")
        known = replace(facts.known, consent=(*facts.known.consent, *changes))
        self.facts = replace(facts, known=known, waived=facts.waived | holds if review.lets_through else facts.waived)
        return self._record(reviewed(review, self.facts, self.policy, "rita"))

    def _record(self, verdict):
        self.verdict, moved = with_owner(verdict, self.policy, self.rotations, self.facts.at)
        self.rotations |= moved
        return self.verdict

    @property
    def turns_taken(self):
        return sum(rotation.turns for rotation in self.rotations.values())


def outcome(verdict):
    return verdict.action, verdict.rule
