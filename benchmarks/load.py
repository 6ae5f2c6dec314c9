"""Measures the service past its capacity, beside bulk work, and with one worker process against two.

    python -m benchmarks.load LEADS.jsonl

It starts its own PostgreSQL and service. The clients share the machine's cores with them.
"""

import asyncio
import itertools
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
import uvloop

from app.cli.terminal import print_table
from app.settings import CAPACITY
from app.store.embedded import embedded_postgres
from benchmarks.crowd import CLIENTS, LEADS, Times, flood, keep_asking
from benchmarks.serving import LEADGATE, LEADS_FILE, Client, Lead, Served, config_in, p50, p95, read_leads, serving
from benchmarks.stores import connected

TOKEN = "token-of-the-benchmark"
HOOK = f"/v1/hooks/site?token={TOKEN}"
TOO_MANY = 4 * CAPACITY
LIVE_EVERY = 0.05
SECONDS = 6
BULK = 50_000


@click.command(help=__doc__)
@click.argument("file", type=LEADS_FILE)
def main(file: Path) -> None:
    leads = strangers(read_leads(file))
    with TemporaryDirectory() as name, embedded_postgres(folder := Path(name), print) as url:
        config = config_in(folder, sources={"site": {"type": "form", "token": TOKEN}})
        options = "--config", config, "--rate-limit", 10**9
        with serving(folder, *options) as service:
            alone = throughput(service, leads)
            overload(service, leads, alone)
            beside_bulk(service, leads, folder, url)
        with serving(folder, *options, "--workers", 2) as service:
            both = throughput(service, leads)
    print(f"{CLIENTS} clients get {alone:.0f} leads a second of one worker process, and {both:.0f} of two.")


def throughput(service: Served, leads: Iterator[Lead]) -> float:
    uvloop.run(flood(service, leads, CLIENTS, SECONDS / 2))  # By now every worker has started, and is warm.
    started = time.perf_counter()
    return len(uvloop.run(flood(service, leads, CLIENTS, SECONDS))[200]) / (time.perf_counter() - started)


def overload(service: Served, leads: Iterator[Lead], unhurried: float) -> None:
    others = {
        "a hook": (HOOK, leads),
        "/readyz": ("/readyz", None),
        "/metrics": ("/metrics", None),
        "the console's sign-in": ("/console/sign-in", None),
    }

    async def run() -> tuple[list[Times], list[float]]:
        asking = (keep_asking(service, path, bodies, 2 * SECONDS, pause=0.25) for path, bodies in others.values())
        answers = asyncio.gather(flood(service, leads, TOO_MANY, 2 * SECONDS), *asking)
        held = []
        while not (await asyncio.wait([answers], timeout=0.25))[0]:
            held.append(megabytes(service))
        return answers.result(), held

    before, started = megabytes(service), time.perf_counter()
    (flooded, *answered), held = uvloop.run(run())
    rate = len(flooded[200]) / (time.perf_counter() - started)
    rows = [
        (name, status, f"{len(taken):,}", f"{p50(taken):.1f}", f"{max(taken) if len(taken) < 2 else p95(taken):.1f}")
        for name, times in zip(("a lead", *others), (flooded, *answered), strict=True)
        for status, taken in sorted(times.items())
    ]
    print_table(("", "status", "answers", "p50, ms", "p95, ms"), rows, f"{TOO_MANY} clients, {CAPACITY} places")
    print(f"It decided {rate:.0f} leads a second, which is {rate / unhurried:.0%} of what {CLIENTS} clients get.")
    half, after = len(held) // 2, megabytes(service)
    during = f"at most {max(held[:half]):.0f} in the first half and {max(held[half:]):.0f} in the second"
    print(f"It held {before:.0f} MB before, {during}, and {after:.0f} after.")


def beside_bulk(service: Served, leads: Iterator[Lead], folder: Path, url: str) -> None:
    file = folder / "bulk.jsonl"
    file.write_text("".join(f"{json.dumps(lead)}\n" for lead in itertools.islice(leads, BULK)))
    bulk: dict[str, Callable[[], AbstractContextManager[None]]] = {
        "nothing": nullcontext,
        "leadgate route": partial(running, url, "route", file, "--json", "--data-dir", folder),
        "leadgate import": partial(running, url, "import", file, "--data-dir", folder),
        "a backlog of hook events": partial(backlog, service, leads, url),
    }
    rows, usual = [], None
    for name, work in bulk.items():
        with work():
            before = bulk_done(url)
            taken = uvloop.run(keep_asking(service, LEADS, leads, SECONDS, pause=LIVE_EVERY))[200]
            rate = (bulk_done(url) - before) / SECONDS
        usual = usual or p50(taken)
        rows.append((name, f"{p50(taken):.1f}", f"{p95(taken):.1f}", f"{p50(taken) / usual:.1f}", f"{rate:.0f}"))
    print_table(("beside", "p50, ms", "p95, ms", "times the usual p50", "bulk rows a second"), rows, "Live leads")


@contextmanager
def running(url: str, *arguments: object) -> Iterator[None]:
    """A command, from its first stored row on."""
    before = bulk_done(url)
    command = [LEADGATE, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while bulk_done(url) == before:
                if process.poll() is not None:
                    raise click.ClickException(f"leadgate {arguments[0]} stored nothing.")
                time.sleep(0.2)
            yield
        finally:
            process.terminate()


@contextmanager
def backlog(service: Served, leads: Iterator[Lead], url: str) -> Iterator[None]:
    for _ in range(4):
        Client(service.port).timed(HOOK, list(itertools.islice(leads, 1000)))
    time.sleep(1)  # An idle worker looks for jobs once a second.
    yield
    ask(url, "DELETE FROM pgqueuer WHERE status = 'queued'")


def bulk_done(url: str) -> int:
    return ask(url, "SELECT count(*) FROM events WHERE source <> 'api' AND state <> 'pending'")


def ask(url: str, query: str) -> int:
    async def fetch() -> int:
        async with connected(url) as connection:
            return await connection.fetchval(query)

    return uvloop.run(fetch())


def strangers(leads: list[Lead]) -> Iterator[Lead]:
    for number, lead in enumerate(itertools.cycle(leads)):
        yield lead | {"email": f"lead@firm{number}.example"}


def megabytes(service: Served) -> float:
    return psutil.Process(service.pid).memory_info().rss / 1e6


if __name__ == "__main__":
    main()
