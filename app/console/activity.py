"""The counts behind the overview's charts."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from app.store.database import Database
from app.store.ids import first_id_at
from app.store.tables import calls, decisions
from pipeline.policy import Policy
from pipeline.verdict import BuiltIn

MOST_COUNTED = 50_000
"""Decisions. It keeps the overview quick, however long the log grows."""
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


class Volume(NamedTuple):
    step: timedelta
    counts: dict[datetime, Counter[str]]
    """By the start of each hour or day, then by action."""

    @property
    def totals(self) -> Counter[str]:
        return sum(self.counts.values(), Counter())

    @property
    def highest(self) -> int:
        return max(counts.total() for counts in self.counts.values())


class Share(NamedTuple):
    owner: str
    leads: int
    share: float
    due: float
    """The share that their weight stands for."""


async def counted_from(database: Database, since: datetime) -> datetime:
    """`since`, or later if MOST_COUNTED decisions have been made since then."""
    newest = select(decisions.c.id).where(decisions.c.id >= first_id_at(since)).order_by(decisions.c.id.desc())
    last = newest.offset(MOST_COUNTED - 1).limit(1).scalar_subquery()
    cut: datetime | None = (await database.run(select(decisions.c.decided_at).filter_by(id=last))).scalar()
    return cut or since


async def volume(database: Database, since: datetime) -> Volume:
    """Each lead counts once, by its first decision."""
    now = datetime.now(UTC)
    step = HOUR if now - since <= 2 * DAY else DAY
    first = since.replace(hour=since.hour if step == HOUR else 0, minute=0, second=0, microsecond=0)
    counts = {first + step * n: Counter[str]() for n in range((now - first) // step + 1)}
    start = func.date_bin(step, decisions.c.decided_at, first).label("start")
    counted = select(start, decisions.c.action, func.count()).group_by("start", decisions.c.action)
    arrivals = counted.where(decisions.c.id >= first_id_at(since), decisions.c.supersedes.is_(None))
    for at, action, count in await database.run(arrivals):
        counts.setdefault(at, Counter())[action] = count
    return Volume(step, counts)


async def shares(database: Database, since: datetime, policy: Policy) -> dict[str, list[Share]]:
    """By team of two or more. A lead that went to an owner by name took no turn, so a weight says nothing about it."""
    to_teams = [row.id for row in (*policy.rules, *policy.thresholds) if row.then.to in policy.teams]
    counted = select(decisions.c.team, decisions.c.owner, func.count()).group_by(decisions.c.team, decisions.c.owner)
    turns = counted.where(
        decisions.c.id >= first_id_at(since),
        decisions.c.action == "assign",
        decisions.c.rule.in_([*to_teams, BuiltIn.OTHERWISE.value]),
    )
    taken = {(team, owner): count for team, owner, count in await database.run(turns)}
    found = {}
    for team, members in policy.teams.items():
        weights = {member.email: 0 if member.email in policy.departed else member.weight for member in members}
        leads = {owner: taken.get((team, owner), 0) for owner in weights}
        if len(members) > 1 and (total := sum(leads.values())):
            whole = sum(weights.values()) or 1
            found[team] = [Share(owner, n, n / total, weights[owner] / whole) for owner, n in leads.items()]
    return found


async def llm_calls(database: Database, since: datetime) -> int:
    asked = select(func.count()).where(calls.c.id >= first_id_at(since), calls.c.purpose.in_(("escalation", "brief")))
    count: int = (await database.run(asked)).scalar_one()
    return count
