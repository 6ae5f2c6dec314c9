"""Measures what a million stored decisions do to the time of a lead and of every page, and the bytes that each takes.

    python -m benchmarks.scale LEADS.jsonl [--keep DIR]

The leads are routed, reviewed and delivered once. All their rows are then copied in SQL into a small store and a large
one, which takes about 6 GB of disk.
"""

import asyncio
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx

from app.store.embedded import embedded_postgres
from benchmarks.pages import time_pages
from benchmarks.serving import LEADS_FILE, Client, Lead, Served, config_in, p50, p95, read_leads, serving
from benchmarks.stores import connected, multiply, new_database, url_of
from benchmarks.webhook import receiving
from benchmarks.world import World, some_stored

FEW, MANY = 10_000, 1_000_000
TIMED, WARM_UP = 600, 30
BLOCKED = {"country": "KP"}

_SIZES = """
    SELECT relname, pg_table_size(oid), pg_indexes_size(oid) FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace ORDER BY pg_total_relation_size(oid) DESC
"""


@click.command(help=__doc__)
@click.argument("file", type=LEADS_FILE)
@click.option("--decisions", default=MANY, show_default=True, help="In the large store.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Fill this folder, or use it again.")
def main(file: Path, decisions: int, keep: Path | None) -> None:
    print_scale(read_leads(file), keep, decisions)


def print_scale(leads: list[Lead], keep: Path | None = None, decisions: int = MANY) -> None:
    with ExitStack() as stack:
        folder = keep.resolve() if keep else Path(stack.enter_context(TemporaryDirectory()))
        cluster = stack.enter_context(embedded_postgres(folder, print))
        (folder / f"decisions_{FEW}").unlink(missing_ok=True)  # An earlier run has added an eighth to it.
        urls = [filled(cluster, folder, leads, size) for size in (FEW, decisions)]
        services = [stack.enter_context(serving(folder, "--database-url", url)) for url in urls]
        asyncio.run(print_deciding(urls, services, leads))
        print_pages(services[-1])
        asyncio.run(print_bytes(urls[-1]))


def filled(cluster: str, folder: Path, leads: list[Lead], decisions: int) -> str:
    """A mark is left last, so a fill that was cut short starts again."""
    name = f"decisions_{decisions}"
    if not (folder / "routed").exists():
        route(asyncio.run(new_database(cluster, "routed")), folder, leads)
        (folder / "routed").touch()
    if not (folder / name).exists():
        started = time.perf_counter()
        asyncio.run(multiply(asyncio.run(new_database(cluster, name, template="routed")), decisions))
        (folder / name).touch()
        print(f"Filled a store of {decisions:,} decisions in {time.perf_counter() - started:.0f} s")
    return url_of(cluster, name)


def route(url: str, folder: Path, leads: list[Lead]) -> None:
    """Half of the held leads are reviewed, which leaves a long queue, and every spot check is made."""
    with receiving() as (sink, _):
        config = config_in(folder, sinks={"automation": sink})
        with serving(folder, "--database-url", url, "--config", config) as served, served.client() as service:
            for number, lead in enumerate(traffic(leads)):
                service.post("/v1/leads", json=lead, headers={"Idempotency-Key": str(number)}).raise_for_status()
            for held in listed(service, "/v1/review/queue")[::2]:
                action = "separate" if held["duplicate"] and held["duplicate"]["doubtful"] else "release"
                answer = service.post(f"/v1/decisions/{held['id']}/review", json={"action": action})
                assert answer.status_code in (200, 409), answer.text  # One who has opted out since cannot be released.
            for offered in listed(service, "/v1/review/spot-checks"):
                given = offered["probabilities"]
                labels = {name: max(given[name], key=given[name].get) for name in given if name != "duplicate"}
                service.post(f"/v1/decisions/{offered['id']}/check", json={"labels": labels}).raise_for_status()
            while listed(service, "/v1/deliveries", state="pending"):
                time.sleep(0.25)
            service.get("/v1/audit/verification").raise_for_status()  # It seals what still waits.


def traffic(leads: list[Lead]) -> list[Lead]:
    """Of twenty leads, two are colleagues of earlier ones, two have been here before and one is blocked."""
    world, people = World(), list[Lead]()
    for number in range(len(leads)):
        match number % 20:
            case 5 | 15:
                people.append(world.colleague(world.random.choice(people)))
            case 9 | 19:
                people.append(world.random.choice(people))
            case place:
                people.append(world.stranger() | {"consent": number % 3 == 0} | (BLOCKED if place == 12 else {}))
    return [lead | person for lead, person in zip(leads, people, strict=True)]


def listed(service: httpx.Client, path: str, **filters: str) -> list[dict]:
    return service.get(path, params={"limit": 1000, **filters}).raise_for_status().json()["items"]


async def print_deciding(urls: list[str], services: list[Served], leads: list[Lead]) -> None:
    """A third each of strangers, colleagues and people who return. The stores take turns, so noise falls on both."""
    stored, known = [], []
    for url in urls:
        async with connected(url) as connection:
            assert await connection.fetchval("SHOW fsync") == "on"
            stored.append(await connection.fetchval("SELECT count(*) FROM decisions"))
            known.append(await some_stored(connection))
    world = World(seed=sum(stored))  # The strangers of an earlier run are known by now.
    clients = [Client(served.port) for served in services]
    print(f"\n{'Deciding, p50 and p95 in ms':32}{stored[0]:>12,} stored{stored[1]:>12,} stored{'ratio':>15}")
    for kind, more in (("a lead that the model reads", {}), ("a lead that a rule blocks", BLOCKED)):
        times: list[list[float]] = [[], []]
        for number, lead in enumerate(islice(cycle(leads), WARM_UP + TIMED)):
            for store in (0, 1) if number % 2 else (1, 0):
                sent = lead | world.visitor(number, known[store]) | more
                times[store].append(clients[store].timed("/v1/leads", sent))
        few, many = ((p50(its[WARM_UP:]), p95(its[WARM_UP:])) for its in times)
        figures = "".join(f"{median:12.1f}{high:7.1f}" for median, high in (few, many))
        print(f"  {kind:30}{figures}{many[0] / few[0]:9.2f}{many[1] / few[1]:6.2f}")


def print_pages(served: Served) -> None:
    print(f"\n{'Pages of the large store, in ms':40}{'forms':>6}{'median':>8}{'slowest':>9}")
    with served.client() as service:
        for page, times in time_pages(service):
            slowest = max(times, key=times.__getitem__)
            print(f"  {page:38}{len(times):6}{p50([*times.values()]):8.0f}{times[slowest]:9.0f}  {slowest}")


async def print_bytes(url: str) -> None:
    async with connected(url) as connection:
        decisions = await connection.fetchval("SELECT count(*) FROM decisions")
        sizes = [
            (name, rows / decisions, indexes / decisions) for name, rows, indexes in await connection.fetch(_SIZES)
        ]
    total = "in all", sum(size[1] for size in sizes), sum(size[2] for size in sizes)
    print(f"\n{'Bytes per decision':24}{'rows':>8}{'indexes':>9}{'both':>8}")
    for name, rows, indexes in (*sizes, total):
        if rows + indexes >= 1:
            print(f"  {name:22}{rows:8,.0f}{indexes:9,.0f}{rows + indexes:8,.0f}")


if __name__ == "__main__":
    main()
