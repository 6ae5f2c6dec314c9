"""Measures a large import while live leads arrive, then what a large store adds to the time of a lead.

    python benchmarks/people.py

It starts its own PostgreSQL and services in a temporary folder. A million people take a few GB of disk.
"""

import asyncio
import csv
import json
import random
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, product
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import asyncpg
import click
import httpx
import psutil

from app.store.embedded import embedded_postgres
from models.matching import company_key, match_keys
from models.matching.companies import STEM
from models.matching.spelling import sound_of, without_umlauts
from pipeline.lead import Contact

LEADGATE = Path(sys.executable).with_name("leadgate")
KEY = "benchmark-key"
FEW_PEOPLE = 1000
WARM_UP = 30
BETWEEN_LIVE_LEADS = 0.1
MESSAGE = "We would like a quote for 20 seats."
OWNERS = ("ada@seller.example", "bo@seller.example", "cy@seller.example")
TITLES = ("CEO", "Head of Sales", "Office Manager", "IT Director", "Buyer", "Operations Lead")
FIRST_NAMES = """
    Ada Ahmed Aiko Alan Amara Ana Anders Anna Arjun Ben Bruno Camille Carlos Chen Clara Daniel David Diego Elena Emil
    Emma Eva Farah Felix Freya Gita Hanna Hugo Ines Ivan James Jana Jonas Jose Julia Kai Karin Kofi Lars Laura Lena Leo
    Luca Lucy Maria Mark Marta Mei Mira Nadia Nina Noah Olga Omar Oscar Paul Pia Priya Rafael Rosa Ruth Sam Sara Sofia
    Sven Tara Theo Tom Uma Victor Wei Yuki Zara Zoe
""".split()  # noqa: SIM905
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprst", ("a", "e", "i", "o", "u", "ar", "el", "in", "or"))]

Lead = dict[str, str]


class World:
    """Invented surnames and firms. As in life, a few of each are common and most are rare."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        self.surnames = self._words(30_000, ("son", "berg", "ez", "ski", "man", "ini", "ley", "ov"))
        self.firms = self._words(200_000, ("tek", "line", "works", "soft", "med", "labs", "tron", "gate"))
        self._numbers = count(2_000_000, 7)

    def _words(self, how_many: int, endings: tuple[str, ...]) -> list[str]:
        parts = (_SYLLABLES, _SYLLABLES, ["", *_SYLLABLES], endings)
        return list(dict.fromkeys("".join(map(self.random.choice, parts)).title() for _ in range(how_many)))

    def _pick(self, words: list[str]) -> str:
        return words[int(len(words) * self.random.random() ** 2)]

    def stranger(self) -> Lead:
        first, last, firm = self._pick(FIRST_NAMES), self._pick(self.surnames), self._pick(self.firms)
        return {
            "first_name": first,
            "last_name": last,
            "email": f"{first}.{last}@{firm}.example".lower(),
            "phone": f"+4670{next(self._numbers)}",
            "company": f"{firm} {self.random.choice(('AB', 'Ltd', 'GmbH', 'Inc'))}",
            "title": self.random.choice(TITLES),
        }


@click.command(help=__doc__)
@click.option("--rows", default=100_000, show_default=True, help="Contacts to import.")
@click.option("--people", default=1_000_000, show_default=True, help="People in the large store.")
@click.option("--leads", default=600, show_default=True, help="Leads timed on each store.")
def main(rows: int, people: int, leads: int) -> None:
    world = World()
    with TemporaryDirectory() as name, embedded_postgres(folder := Path(name), print) as cluster:
        for size in (rows // 10, rows):
            measure_import(world, new_database(cluster, f"import_{size}"), folder, size)
        stores = {size: new_database(cluster, f"store_{size}") for size in (FEW_PEOPLE, people)}
        measure_growth(world, stores, folder, leads)


def measure_import(world: World, url: str, folder: Path, rows: int) -> None:
    path = folder / "contacts.csv"
    write_export(world, path, rows)
    with serving(url, folder) as service:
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
        services = {size: stack.enter_context(serving(url, folder)) for size, url in stores.items()}
        samples = {size: asyncio.run(seed(world, url, size)) for size, url in stores.items()}
        times: dict[int, list[float]] = {size: [] for size in stores}
        for number, size in product(range(WARM_UP + leads), stores):
            known, lead = world.random.choice(samples[size]), world.stranger()
            at_their_firm = f"{lead['email'].partition('@')[0]}@{known['email'].partition('@')[2]}"
            colleague = lead | {"email": at_their_firm, "company": known["company"]}
            times[size].append(timed(services[size], (lead, colleague, known)[number % 3]))
    few, many = (measured[WARM_UP:] for measured in times.values())
    for size, measured in zip(stores, (few, many), strict=True):
        print(f"A lead with {size:>9,} people stored: {spread(measured)}")
    print(f"Ratio of the medians {median(many) / median(few):.2f}, of the means {sum(many) / sum(few):.2f}")


_SEED = """
    CREATE TEMPORARY TABLE picks AS
    SELECT n, gen_random_uuid() AS id, floor({first_names} * random() ^ 2) AS f, floor({surnames} * random() ^ 2) AS s,
           floor({firms} * random() ^ 2) AS c
    FROM generate_series(1, {people}) AS n;
    CREATE TEMPORARY TABLE seeded AS
    SELECT id, n, f.word || ' ' || s.word AS name, '+4673' || 2000000 + n AS phone, c.word AS firm, c.key AS firm_key,
           lower(f.word || '.' || s.word || '@' || c.word) || '.example' AS email,
           ARRAY[
               'name:' || least(f.key, s.key) || ' ' || greatest(f.key, s.key), 'handle:' || lower(f.word || s.word),
               'work:' || f.sound || '@' || left(c.key, {stem}), 'work:' || s.sound || '@' || left(c.key, {stem})
           ] AS keys
    FROM picks JOIN first_names f ON f.place = f JOIN surnames s ON s.place = s JOIN firms c ON c.place = c;

    SET session_replication_role = replica;  -- skips the checks of foreign keys
    INSERT INTO events SELECT id, 'seed', NULL, '', 'updated', now() FROM seeded;
    INSERT INTO accounts SELECT DISTINCT md5(firm)::uuid, firm FROM seeded;
    INSERT INTO account_keys SELECT DISTINCT
        unnest(ARRAY['domain:' || lower(firm) || '.example', 'typed:' || firm_key]), md5(firm)::uuid FROM seeded;
    INSERT INTO records SELECT id, id, 1, id, md5(firm)::uuid, NULL, now(),
        json_build_object('name', name, 'email', email, 'phone', phone, 'company', firm) FROM seeded ORDER BY id;
    INSERT INTO match_keys SELECT DISTINCT unnest(keys || ARRAY['mailbox:' || email, 'phone:' || right(phone, 8)])
        COLLATE "C", id FROM seeded ORDER BY 1;
    INSERT INTO ownership SELECT id, id, '{owner}', now(), 'seed'
        FROM (SELECT id FROM seeded UNION SELECT id FROM accounts) AS owned;
    INSERT INTO consent SELECT id, id, md5(email), 'ticked', 'all', now(), 'seed', false, NULL, now(), 'seed'
        FROM seeded WHERE n % 3 = 0;
"""


async def seed(world: World, url: str, people: int) -> list[Lead]:
    """Fills a store in SQL, far faster than an import. Returns some of its people."""
    lists = {"first_names": FIRST_NAMES, "surnames": world.surnames, "firms": world.firms[: people // 5]}
    connection = await asyncpg.connect(url)
    try:
        for table, words in lists.items():
            key_of = company_key if table == "firms" else without_umlauts
            parts = ((place, word, key_of(word.lower()), sound_of(word.lower())) for place, word in enumerate(words))
            await connection.execute(
                f'CREATE TEMPORARY TABLE {table} (place int, word text, key text COLLATE "C", sound text)'
            )
            await connection.copy_records_to_table(table, records=parts)
        sizes = {table: len(words) for table, words in lists.items()}
        await connection.execute(_SEED.format(people=people, stem=STEM, owner=OWNERS[0], **sizes))
        await connection.execute("VACUUM ANALYZE")
        await connection.execute("CHECKPOINT")
        sample = await connection.fetch("SELECT name, email, phone, firm AS company FROM seeded ORDER BY id LIMIT 1000")
        keys = [key for row in sample for key in match_keys(Contact(**row))]
        missing = await connection.fetch(
            "SELECT unnest($1::text[]) EXCEPT SELECT key FROM match_keys WHERE key = ANY($1)", keys
        )
        assert len(missing) < len(keys) / 100, "the seeded keys are not those that the matcher makes"
    finally:
        await connection.close()
    return [dict(row) for row in sample]


def new_database(cluster: str, name: str) -> str:
    async def create() -> None:
        connection = await asyncpg.connect(cluster)
        await connection.execute(f"CREATE DATABASE {name}")
        await connection.close()

    asyncio.run(create())
    return cluster.replace("/leadgate?", f"/{name}?")


@contextmanager
def serving(url: str, folder: Path, **more: object) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {"port": port, "database-url": url, "data-dir": folder, "admin-key": KEY, "rate-limit": 10**9} | more
    command = [LEADGATE, "serve", *(f"--{name}={value}" for name, value in options.items())]
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        (folder / f"{port}.log").open("w+") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=600, trust_env=False) as client,
    ):
        try:
            while not is_ready(client):
                if server.poll() is not None:
                    raise click.ClickException(f"The service did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.2)
            yield client
        finally:
            server.terminate()


def is_ready(service: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return service.get("/readyz").is_success
    return False


def timed(service: httpx.Client, lead: Lead) -> float:
    start = time.perf_counter()
    service.post("/v1/leads", json=lead | {"message": MESSAGE}).raise_for_status()
    return (time.perf_counter() - start) * 1000


def spread(milliseconds: list[float]) -> str:
    p95 = quantiles(milliseconds, n=20, method="inclusive")[-1]
    p50, most = median(milliseconds), max(milliseconds)
    return f"p50 {p50:.1f} ms, p95 {p95:.1f} ms, most {most:.0f} ms ({len(milliseconds)} leads)"


if __name__ == "__main__":
    main()
