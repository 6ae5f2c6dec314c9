"""The service against its floor and its model, in one run, with fsync on.

    python -m benchmarks.speed LEADS.jsonl

Each lead gets an address at a domain of its own, so that it is a new person and takes a rotation turn.
"""

import itertools
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

import click
import psutil
import torch

from app.cli.terminal import print_table
from app.store.embedded import embedded_postgres
from benchmarks.serving import LEADS_FILE, Client, Lead, Served, answering, p50, p95, read_leads, serving
from models.local.bundle import Bundle
from models.local.cache import base_folder
from models.local.engines import OnnxEngine
from models.local.model import CORES, LocalModel
from models.local.network import load_encoder
from pipeline.normalising import normalise
from pipeline.questions import BUILT_IN

FLOOR, EAGER, OWN = "the floor: one committed INSERT", "the base encoder in eager torch", "our own model"
SERVICE, RULE, REST = "POST /v1/leads", "the same, settled by an exact rule", "all that is not the model"
RUN = 25
"""The subjects take turns in runs of so many leads, so that a change in the machine's pace falls on all alike."""
CLIENTS = 32

_NUMBERS = itertools.count()


@click.command(help=__doc__)
@click.argument("file", type=LEADS_FILE)
def main(file: Path) -> None:
    leads, models = read_leads(file), Models()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        with serving(folder):
            pass  # The first start makes the database.
        started = time.perf_counter()
        service = stack.enter_context(serving(folder))
        ready_after = time.perf_counter() - started
        url = stack.enter_context(embedded_postgres(folder, print))
        floor = stack.enter_context(answering(sys.executable, "-m", "benchmarks.floor", url))
        one_at_a_time(leads, models, service, floor)
        many_at_once(leads, models, service)
        held = psutil.Process(service.pid).memory_info().rss / 1e6
        print(f"The service was ready {ready_after:.1f} s after its start, and now holds {held:.0f} MB.")


class Models:
    """Each runs on one thread, and says how many milliseconds it took."""

    def __init__(self) -> None:
        torch.set_num_threads(1)
        bundle = Bundle.read()
        self._own = LocalModel(bundle, OnnxEngine(bundle, print))
        self._base = load_encoder(base_folder(bundle.manifest)).eval()

    def eager(self, fields: Lead) -> float:
        """From the token ids on, with no heads."""
        ids = torch.tensor([self._own.text.encode(normalise(fields)).windows[0].ids])
        with torch.inference_mode():
            return milliseconds(lambda: self._base(ids))

    def own(self, fields: Lead) -> float:
        """From the text to the probabilities."""
        lead = normalise(fields)
        return milliseconds(lambda: self._own.read(lead, BUILT_IN))


def one_at_a_time(leads: list[Lead], models: Models, service: Served, floor: Served) -> None:
    ours, theirs = Client(service.port), Client(floor.port)
    subjects: dict[str, Callable[[Lead], float]] = {
        FLOOR: lambda lead: theirs.timed("/", stranger(lead)),
        OWN: models.own,
        EAGER: models.eager,
        SERVICE: lambda lead: ours.timed("/v1/leads", stranger(lead)),
        RULE: lambda lead: ours.timed("/v1/leads", stranger(lead, "rival.example")),
    }
    times: dict[str, list[float]] = defaultdict(list)
    for run in runs(leads, RUN):
        for name, subject in subjects.items():
            times[name] += map(subject, run)
    times[REST] = [whole - model for whole, model in zip(times[SERVICE], times[OWN], strict=True)]
    rows = [(name, f"{p50(taken):.2f}", f"{p95(taken):.2f}") for name, taken in times.items()]
    print_table(("", "p50, ms", "p95, ms"), rows, f"{len(leads):,} leads, one at a time")
    print(f"p50 is {p50(times[SERVICE]) / p50(times[EAGER]):.2f} of the eager pass's (target: at most 0.4).")
    print(f"p95 is {p95(times[SERVICE]) / p95(times[EAGER]):.2f} of the eager pass's (target: below 1).")
    for name, words in ((REST, "All that is not the model"), (RULE, "A lead settled by a rule")):
        print(f"{words} costs {p50(times[name]) / p50(times[FLOOR]):.1f} times the floor (target: at most 4).")


def many_at_once(leads: list[Lead], models: Models, service: Served) -> None:
    """The clients and PostgreSQL share the cores with the service. The bare model has them to itself."""
    idle: SimpleQueue[Client] = SimpleQueue()

    def post(lead: Lead) -> None:
        client = idle.get()
        client.timed("/v1/leads", stranger(lead))
        idle.put(client)

    bare = whole = 0.0
    with ThreadPoolExecutor(CORES) as cores, ThreadPoolExecutor(CLIENTS) as clients:
        for _ in range(3):
            bare += milliseconds(lambda: list(cores.map(models.own, leads)))
            idle = SimpleQueue()  # Connections that lay idle meanwhile have been closed.
            for _ in range(CLIENTS):
                idle.put(Client(service.port))
            whole += milliseconds(lambda: list(clients.map(post, leads)))
    ours, theirs = (3000 * len(leads) / taken for taken in (whole, bare))
    print(f"{CLIENTS} clients get {ours:.0f} leads a second, and the bare model reads {theirs:.0f} on {CORES} cores.")
    print(f"That is {ours / theirs:.0%} (target: at least 60%).")


def stranger(lead: Lead, domain: str | None = None) -> Lead:
    number = next(_NUMBERS)
    return lead | {"email": f"lead{number}@{domain or f'firm{number}.example'}"}


def runs(leads: list[Lead], length: int) -> Iterator[list[Lead]]:
    return (leads[start : start + length] for start in range(0, len(leads), length))


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    main()
