"""GET /metrics. It needs no key."""

from litestar import Response, get
from litestar.datastructures import State
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.monitoring.service import Scraper


@get("/metrics", include_in_schema=False)
async def metrics(state: State) -> Response[bytes]:
    scraper: Scraper = state.scraper
    return Response(await scraper.exposition(), headers={"content-type": CONTENT_TYPE_PLAIN_0_0_4})
