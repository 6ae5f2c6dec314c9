"""Measures a large import while live leads arrive, then what a large store adds to the time of a lead.

    python -m benchmarks.people

It starts its own PostgreSQL and services in a temporary folder. A million people take a few GB of disk.
"""

import asyncio
import csv
import json
import subprocess
import time
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from app.store.embedded import embedded_postgres
from benchmarks.serving import LEADGATE, Client, Lead, p50, p95, serving
from benchmarks.stores import connected, new_database
from benchmarks.world import MESSAGE, World, invent, some_stored

FEW_PEOPLE = 1000
WARM_UP = 30
BETWEEN_LIVE_LEADS = 0.1
OWNERS = ("ada@seller.example", "bo@seller.example", "cy@seller.example")


@click.command(help=__doc__)
@click.option("--rows", default=100_000, show_default=True, help="Contacts to import.")
@click.option("--people", default=1_000_000, show_default=True, help="People in the large store.")
@click.option("--leads", default=600, show_default=True, help="Leads timed on each store.")
def main(rows: int, people: int, leads: int) -> None:
    world = World()
    with TemporaryDirectory() as name, embedded_postgres(folder := Path(name), print) as cluster:
        for size in (rows // 10, rows):
            measure_import(world, asyncio.run(new_database(cluster, f"import_{size}")), folder, size)
        stores = {size: asyncio.run(new_database(cluster, f"store_{size}")) for size in (FEW_PEOPLE, people)}
        measure_growth(world, stores, folder, leads)


def measure_import(world: World, url: str, folder: Path, rows: int) -> None:
    path = folder / "contacts.csv"
    write_export(world, path, rows)
    with serving(folder, "--database-url", url) as served:
        service = Client(served.port)
        alone = [timed(service, world.stranger()) for _ in range(3 * WARM_UP)][WARM_UP:]
        command = [LEADGATE, "import", path, "--json", "--database-url", url, "--data-dir", folder]
        start, peak, meanwhile = time.perf_counter(), 0, []
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as importer:
            while importer.poll() is None:
                peak = max(peak, importer.memory_info().rss)
                meanwhile.append(timed(service, world.stranger()))
                time.sleep(BETWEEN_LIVE_LEADS)
            seconds, report = time.perf_counter() - start, json.load(importer.stdout)
    assert (report["rows"], report["failed"]) == (rows, 0), report
    print(f"Import of {rows:,} contacts: {seconds:.1f} s, peak memory {peak / 2**20:.0f} MB")
    print(f"  leads before it  {spread(alone)}\n  leads meanwhile  {spread(meanwhile)}")


def write_export(world: World, path: Path, rows: int) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["Record ID", *world.stranger(), "Contact owner", "Unsubscribed", "Create Date"])
        writer.writeheader()
        for number in range(rows):
            crm = {"Record ID": number, "Contact owner": OWNERS[number % 3], "Create Date": "2024-03-04 09:12"}
            writer.writerow(world.stranger() | crm | {"Unsubscribed": number % 20 == 0})


def measure_growth(world: World, stores: dict[int, str], folder: Path, leads: int) -> None:
    """A third each of strangers, colleagues and people who return. The stores take turns, so noise falls on both."""
    with ExitStack() as stack:
        served = {size: stack.enter_context(serving(folder, "--database-url", url)) for size, url in stores.items()}
        samples = {size: asyncio.run(seed(world, url, size)) for size, url in stores.items()}
        services = {size: Client(one.port) for size, one in served.items()}
        times: dict[int, list[float]] = {size: [] for size in stores}
        for number, size in product(range(WARM_UP + leads), stores):
            times[size].append(timed(services[size], world.visitor(number, samples[size])))
    few, many = (measured[WARM_UP:] for measured in times.values())
    for size, measured in zip(stores, (few, many), strict=True):
        print(f"A lead with {size:>9,} people stored: {spread(measured)}")
    print(f"Ratio of the medians {p50(many) / p50(few):.2f}, of the means {sum(many) / sum(few):.2f}")


_SEED = f"""
    CREATE TEMPORARY TABLE seeded AS SELECT gen_random_uuid() AS id, md5(company)::uuid AS account_id, * FROM invented;
    DROP TABLE invented;

    SET session_replication_role = replica;  -- skips the checks of foreign keys
    INSERT INTO events SELECT id, 'seed', NULL, '', 'updated', now() FROM seeded;
    INSERT INTO accounts SELECT DISTINCT account_id, company FROM seeded;
    INSERT INTO account_keys SELECT DISTINCT unnest(account_keys), account_id FROM seeded;
    INSERT INTO records SELECT id, id, 1, id, account_id, NULL, now(),
        json_build_object('name', name, 'email', email, 'phone', phone, 'company', company) FROM seeded ORDER BY id;
    INSERT INTO match_keys SELECT DISTINCT unnest(keys) COLLATE "C", id FROM seeded ORDER BY 1;
    INSERT INTO ownership SELECT id, id, '{OWNERS[0]}', now(), 'seed'
        FROM (SELECT id FROM seeded UNION SELECT id FROM accounts) AS owned;
    INSERT INTO consent SELECT id, id, md5(email), 'ticked', 'all', now(), 'seed', false, NULL, now(), 'seed'
        FROM seeded WHERE n % 3 = 0;
"""


async def seed(world: World, url: str, people: int) -> list[Lead]:
    """Fills a store in SQL, far faster than an import. Returns some of its people."""
    async with connected(url) as connection:
        await invent(connection, world, people)
        for statement in (_SEED, "VACUUM ANALYZE", "CHECKPOINT"):
            await connection.execute(statement)
        return await some_stored(connection)


def timed(service: Client, lead: Lead) -> float:
    return service.timed("/v1/leads", lead | {"message": MESSAGE})


def spread(times: list[float]) -> str:
    return f"p50 {p50(times):.1f} ms, p95 {p95(times):.1f} ms, most {max(times):.0f} ms ({len(times)} leads)"


if __name__ == "__main__":
    main()
