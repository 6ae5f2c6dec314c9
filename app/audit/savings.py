"""Who settled the leads of a period, and what it would have cost to ask an LLM about each."""

from datetime import datetime
from math import isfinite
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import ColumnElement, Select, and_, case, exists, func, select

from app.errors import InvalidError
from app.store.database import Database
from app.store.ids import in_period
from app.store.tables import calls, decisions, leads, records

SETTLERS = ("rules", "model", "llm", "people", "pending")
_HOLDING = ("review", "escalate")


class Savings(Struct, kw_only=True):
    decisions: Annotated[int, Meta(description="Leads whose first decision falls in the period.")]
    settled: Annotated[dict[str, int], Meta(description="`people` includes the leads that wait for one.")]
    shares: dict[str, float]
    share_without_llm: Annotated[float, Meta(description="Settled by rules or by the model.")]
    llm_cost_per_1000: Annotated[float | None, Meta(description="As entered, or else as the logged escalations cost.")]
    avoided_cost: float | None
    hosting_cost: float
    net: Annotated[float | None, Meta(description="Avoided cost less hosting cost.")]
    spent: Annotated[dict[str, float], Meta(description="On calls to remote models, by purpose.")]


async def savings(
    database: Database,
    since: datetime | None,
    until: datetime | None,
    llm_cost_per_1000: float | None,
    hosting_cost: float,
) -> Savings:
    if not all(map(isfinite, (llm_cost_per_1000 or 0, hosting_cost))):
        raise InvalidError("A cost must be a number of dollars.")

    settlers = _settlers(since, until).offset(0).subquery()  # Merged into the count, its rows would be sorted.
    counted = select(settlers.c.name, func.count()).group_by("name")
    settled = dict.fromkeys(SETTLERS, 0) | {row[0]: row[1] for row in await database.run(counted)}

    paid = select(calls.c.purpose, func.sum(calls.c.cost), func.avg(calls.c.cost).filter(calls.c.cost > 0))
    costs = (await database.run(paid.where(*in_period(calls.c.id, since, until)).group_by(calls.c.purpose))).all()
    if llm_cost_per_1000 is None:
        llm_cost_per_1000 = next((1000 * mean for purpose, _, mean in costs if purpose == "escalation" and mean), None)

    total = sum(settled.values())
    shares = {name: count / (total or 1) for name, count in settled.items()}
    without = shares["rules"] + shares["model"]
    avoided = None if llm_cost_per_1000 is None else total / 1000 * llm_cost_per_1000 * without
    return Savings(
        decisions=total,
        settled=settled,
        shares=shares,
        share_without_llm=without,
        llm_cost_per_1000=llm_cost_per_1000,
        avoided_cost=avoided,
        hosting_cost=hosting_cost,
        net=None if avoided is None else avoided - hosting_cost,
        spent={purpose: spent for purpose, spent, _ in costs},
    )


def _settlers(since: datetime | None, until: datetime | None) -> Select[str]:
    """For each lead: who first did more with it than hold it, or else whom it waits for.

    Its first two decisions nearly always tell, and the index of outcomes holds all that is needed of them.
    """
    second = decisions.alias("second")
    follows = and_(second.c.supersedes == decisions.c.id, *in_period(second.c.supersedes, since, until))
    settler = case(
        (decisions.c.action.not_in(_HOLDING), decisions.c.stage),
        (second.c.action.not_in(_HOLDING), _name_of(second.c.stage)),
        (second.c.action.is_(None) & (decisions.c.action == "review"), "people"),
        else_=_settler_in_the_end(),
    )
    firsts = decisions.c.supersedes.is_(None), *in_period(decisions.c.id, since, until)
    return select(settler.label("name")).outerjoin_from(decisions, second, follows).where(*firsts)


def _settler_in_the_end() -> ColumnElement[str]:
    first, later = decisions.alias("first"), decisions.alias("later")
    lead_id = select(first.c.lead_id).where(first.c.id == decisions.c.id).correlate(decisions).scalar_subquery()
    ended_by = (
        select(_name_of(later.c.stage))
        .where(later.c.lead_id == lead_id, later.c.action.not_in(_HOLDING))
        .order_by(later.c.id)
        .limit(1)
    )
    is_erased = exists().where(records.c.id == leads.c.id, records.c.erased_at.is_not(None))
    waits_for = (
        select(case(((later.c.action == "escalate") & ~is_erased, "pending"), else_="people"))
        .join_from(leads, later, later.c.id == leads.c.decision_id)
        .where(leads.c.id == lead_id)
    )
    return func.coalesce(ended_by.scalar_subquery(), waits_for.scalar_subquery())


def _name_of(stage: ColumnElement[str]) -> ColumnElement[str]:
    return case((stage == "human", "people"), else_=stage)
