"""Posts simultaneous batches to a hook, and measures how soon they are acknowledged, decided and delivered.

    python -m benchmarks.hooks

It starts its own PostgreSQL, service and webhook receiver. Every batch is then sent again, as a sender's retry.
"""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx

from benchmarks.serving import Lead, config_in, serving
from benchmarks.webhook import receiving
from benchmarks.world import MESSAGE, World

TOKEN = secrets.token_hex(16)


@click.command(help=__doc__)
@click.option("--batches", default=10, show_default=True)
@click.option("--size", default=100, show_default=True, help="Events in a batch.")
def main(batches: int, size: int) -> None:
    world = World()
    sent = [[world.stranger() | {"message": MESSAGE} for _ in range(size)] for _ in range(batches)]
    with TemporaryDirectory() as name, receiving() as (sink, got):
        sources = {"site": {"type": "form", "token": TOKEN}}
        config = config_in(Path(name), sources=sources, sinks={"automation": sink})
        with serving(Path(name), "--config", config) as served, served.client() as service:
            start = time.perf_counter()
            print(f"{batches} batches of {size}: the last was acknowledged after {burst(service, sent):.2f} s")
            print(f"The same again, while those were being decided: {burst(service, sent):.2f} s")
            for what, done in (("events", "decided"), ("deliveries", "delivered")):
                while service.get(f"/v1/{what}", params={"state": "pending", "limit": 1}).json()["items"]:
                    time.sleep(0.25)
                print(f"All {done} after {time.perf_counter() - start:.1f} s")
    print(f"{batches * size:,} events gave {got.total():,} decisions on {len(got):,} different leads")


def burst(service: httpx.Client, batches: list[list[Lead]]) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(len(batches)) as threads:
        for answer in threads.map(lambda batch: service.post(f"/v1/hooks/site?token={TOKEN}", json=batch), batches):
            answer.raise_for_status()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
