"""The overview: what arrived, who got it, what it cost, and how well the model does."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

from litestar import get
from litestar.params import FromQuery, QueryParameter
from litestar.response import Template

from app.audit.savings import savings
from app.console import activity
from app.console.pages import page
from app.console.periods import Period, start_of
from app.http.injection import Wired
from app.review.quality import quality
from app.wiring import Services

Price = Annotated[float | None, QueryParameter(ge=0, le=1e6)]
"""What an LLM would charge for 1,000 leads, in dollars."""


@get("/")
async def overview(services: Wired, period: FromQuery[Period] = "30d", price: Price = None) -> Template:
    # The counts are mostly the database's work and the quality mostly ours, so they take their time side by side.
    counts, checked = await asyncio.gather(_counts(services, start_of(period), price), quality(services.database))
    has_llm = services.router.llm is not None
    return page("overview", period=period, price=price, quality=checked, has_llm=has_llm, **counts)


async def _counts(services: Services, start: datetime, price: float | None) -> dict[str, Any]:
    database = services.database
    since = await activity.counted_from(database, start)
    return {
        "cut_short": since != start and {"since": since, "decisions": activity.MOST_COUNTED},
        "volume": await activity.volume(database, since),
        "shares": await activity.shares(database, since, services.policies.active),
        "savings": await savings(database, since, until=None, llm_cost_per_1000=price, hosting_cost=0),
        "llm_calls": await activity.llm_calls(database, since),
    }


routes = [overview]
