"""The least that a durable answer can cost: one committed INSERT behind Litestar. `benchmarks.speed` runs it.

It uses asyncpg alone and one round trip, with no key, log line or metric.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import asyncpg
import click
import msgspec
import uvicorn
from litestar import Litestar, get, post
from litestar.datastructures import State


@post("/", status_code=200)
async def store(data: dict[str, Any], state: State) -> dict[str, int]:
    lead = msgspec.json.encode(data).decode()
    return {"id": await state.pool.fetchval("INSERT INTO floor (lead) VALUES ($1) RETURNING id", lead)}


@get("/readyz")
async def ready() -> None:
    pass


@click.command(help=__doc__)
@click.argument("database_url")
@click.option("--port", type=int, required=True)
def main(database_url: str, port: int) -> None:
    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        async with asyncpg.create_pool(database_url) as app.state.pool:
            await app.state.pool.execute("CREATE TABLE floor (id bigserial PRIMARY KEY, lead jsonb NOT NULL)")
            yield

    uvicorn.run(Litestar([store, ready], lifespan=[lifespan], logging_config=None), port=port, access_log=False)


if __name__ == "__main__":
    main()
