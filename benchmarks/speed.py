"""The service against its floor and its model, in one run, with fsync on.

    python -m benchmarks.speed LEADS.jsonl [--keep DIR] [--no-million]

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
from tempfile import TemporaryDirectory

import click
import psutil
import torch
import uvloop
from prometheus_client.parser import text_string_to_metric_families

from app.cli.terminal import print_table
from app.store.embedded import embedded_postgres
from benchmarks.crowd import CLIENTS, flood
from benchmarks.scale import print_scale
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
ROUNDS = 4

_NUMBERS = itertools.count()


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


@click.command(help=__doc__)
@click.argument("file", type=LEADS_FILE)
@click.option("--million/--no-million", default=True, help="End with `benchmarks.scale`, which takes 6 GB of disk.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="The folder for that million.")
def main(file: Path, million: bool, keep: Path | None) -> None:
    leads = read_leads(file)
    print_speed(leads, Models())
    if million:
        print_scale(leads, keep)


def print_speed(leads: list[Lead], models: Models) -> None:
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
        print_stages(service)
        many_at_once(leads, models, service)
        held = psutil.Process(service.pid).memory_info().rss / 1e6
        print(f"The service was ready {ready_after:.1f} s after its start, and now holds {held:.0f} MB.")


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


def print_stages(service: Served) -> None:
    """By the service's own metrics. They hold the leads that a rule settled too."""
    with service.client() as client:
        families = text_string_to_metric_families(client.get("/metrics").text)
    [stages] = (family.samples for family in families if family.name == "leadgate_stage_duration_seconds")
    sums, counts = ({s.labels["stage"]: s.value for s in stages if s.name.endswith(end)} for end in ("_sum", "_count"))
    means = ", ".join(f"{stage} {1000 * sums[stage] / count:.2f}" for stage, count in counts.items() if count)
    print(f"Mean milliseconds in each stage: {means}.")


def many_at_once(leads: list[Lead], models: Models, service: Served) -> None:
    """The clients and PostgreSQL share the cores with the service. The bare model has them to itself."""

    def post_all() -> None:
        answered = uvloop.run(flood(service, map(stranger, leads), CLIENTS))
        assert len(answered[200]) == len(leads), "some were refused"

    bare = whole = 0.0
    with ThreadPoolExecutor(CORES) as cores:
        for _ in range(ROUNDS):
            bare += milliseconds(lambda: list(cores.map(models.own, leads)))
            whole += milliseconds(post_all)
    ours, theirs = (1000 * ROUNDS * len(leads) / taken for taken in (whole, bare))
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
