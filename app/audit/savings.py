"""Who settled the leads of a period, and what it would have cost to ask an LLM about each."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Column, ColumnElement, case, func, select

from app.store.database import Database
from app.store.ids import first_id_at
from app.store.tables import calls, decisions

SETTLERS = ("rules", "model", "llm", "people", "pending")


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
    def in_period(ids: Column[object] | ColumnElement[object]) -> list[ColumnElement[bool]]:
        return [*([ids >= first_id_at(since)] if since else []), *([ids < first_id_at(until)] if until else [])]

    first, second = decisions.alias("first"), decisions.alias("second")
    settler = case(
        (first.c.action == "review", "people"),
        (first.c.action != "escalate", first.c.stage),
        (second.c.id.is_(None), "pending"),
        ((second.c.stage == "llm") & (second.c.action != "review"), "llm"),
        else_="people",
    ).label("settler")
    leads = first.outerjoin(second, second.c.supersedes == first.c.id)
    counted = (
        select(settler, func.count()).select_from(leads).where(first.c.supersedes.is_(None), *in_period(first.c.id))
    )
    settled = dict.fromkeys(SETTLERS, 0) | {row[0]: row[1] for row in await database.run(counted.group_by(settler))}

    paid = select(calls.c.purpose, func.sum(calls.c.cost), func.avg(calls.c.cost).filter(calls.c.cost > 0))
    costs = (await database.run(paid.where(*in_period(calls.c.id)).group_by(calls.c.purpose))).all()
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
