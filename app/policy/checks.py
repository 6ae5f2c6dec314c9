"""What can be said of a valid policy before it goes live: warnings, and how its example leads fare."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from app.deciders.service import Deciders
from models.local.bundle import Manifest
from pipeline.answers import LOCAL, SKIPPED
from pipeline.decide import decide
from pipeline.facts import Facts
from pipeline.policy import Policy
from pipeline.policy.examples import ExampleLead
from pipeline.policy.slips import Slip, slips
from pipeline.verdict import Verdict


class Tried(NamedTuple):
    example: ExampleLead
    verdict: Verdict
    mismatches: list[str]


def warnings(policy: Policy, manifest: Manifest) -> list[Slip]:
    return slips(policy) + (untrained(policy, manifest) if policy.decider == LOCAL else [])


def untrained(policy: Policy, manifest: Manifest) -> list[Slip]:
    found = []
    for name in manifest.untrained(policy.questions):
        rows = ", ".join(row.id for row in policy.thresholds if row.tests(name) and row.then.verb != "brief")
        effect = f" Until then, a lead that depends on {rows} is escalated or goes to review." if rows else ""
        found.append(
            Slip(None, f'the model is not trained on the question "{name}". Run `leadgate model train`.{effect}')
        )
    return found


def examples_beside(policy_file: Path) -> Path:
    return policy_file.with_suffix(f".tests{policy_file.suffix}")


async def try_example(example: ExampleLead, policy: Policy, deciders: Deciders) -> Tried:
    """The store plays no part, and `escalate` stays `escalate`, so the result is the same on every installation."""
    lead = example.lead
    answers = SKIPPED if policy.screens_out(lead) else (await deciders.consult(lead, policy))[0]
    verdict = decide(Facts(lead, example.source, datetime.now(UTC), example.known, answers, has_llm=True), policy)
    return Tried(example, verdict, example.mismatches(verdict))
