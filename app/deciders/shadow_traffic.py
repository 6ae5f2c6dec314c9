"""Draws a comparison from the log. Live leads have no labels, so what became of each stands in for them."""

from collections import defaultdict
from datetime import datetime

from sqlalchemy import select

from app.audit import log
from app.audit.decision import Entry
from app.deciders import calls
from app.deciders.comparison import Attempted, Entrant, entrant
from app.store import tables
from app.store.database import Database
from app.store.ids import first_id_at
from models.labels import Example
from pipeline.answers import FAILED, Answers, likeliest
from pipeline.policy import Policy
from pipeline.policy.rows import ProbabilityTest
from pipeline.questions import CONTACT_ALLOWED, OWNER

MOST_LEADS = 5000


async def from_shadow_traffic(database: Database, policy: Policy, since: datetime | None) -> list[Entrant]:
    """The live deciders and the shadows, on the latest leads that a shadow was asked about."""
    shadowed = select(tables.calls.c.decision_id).filter_by(purpose="shadow")
    recent = [tables.decisions.c.id >= first_id_at(since)] if since else []
    tried: defaultdict[str, list[tuple[Example, Attempted]]] = defaultdict(list)
    for first in await log.entries(database, tables.decisions.c.id.in_(shadowed), *recent, limit=MOST_LEADS):
        [latest] = await log.entries(database, tables.decisions.c.lead_id == first.decision.lead_id, limit=1)
        facts = first.details.facts
        example = Example(lead=facts.lead, labels=_outcome(latest, policy), group="", sizes=policy.sizes)
        last_calls = {call.purpose: call for call in await calls.calls_for(database, first.decision.id)}

        live, shadow = last_calls.get("decider"), last_calls["shadow"]
        answers = FAILED if live and live.error else facts.answers
        tried[f"{live.name if live else facts.answers.decider} (live)"].append((example, Attempted(answers, live)))
        answers = FAILED if shadow.error else Answers(given=shadow.probabilities, model_version=shadow.model)
        tried[f"{shadow.name} (shadow)"].append((example, Attempted(answers, shadow)))
    return [entrant(name, [e for e, _ in rows], [a for _, a in rows], policy) for name, rows in tried.items()]


def _outcome(latest: Entry, policy: Policy) -> dict[str, str]:
    """The live decider's likeliest answers, corrected by the LLM's picks and by a reviewer's ruling."""
    decision, facts = latest.decision, latest.details.facts
    labels = {name: likeliest(answer) for name, answer in decision.probabilities.items()} | facts.picks
    if decision.stage == "human":
        if decision.action == "reject":
            labels[OWNER.name] = "not_sales"
        elif decision.contact != "review":
            labels[CONTACT_ALLOWED.name] = decision.contact
        if decision.action == "assign" and (option := _option_for(decision.team, policy)):
            labels[OWNER.name] = option
    questions = policy.questions
    return {name: option for name, option in labels.items() if name in questions and option in questions[name].options}


def _option_for(team: str | None, policy: Policy) -> str | None:
    """The answer to `owner` that sends a lead to this team."""
    tests = (test for row in policy.thresholds if team and row.then.to == team for test in row.conditions)
    return next((t.option for t in tests if isinstance(t, ProbabilityTest) and t.question == OWNER.name), None)
