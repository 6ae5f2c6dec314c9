"""Times POST /v1/leads on a real `leadgate serve` with the embedded database, beside a request that does nothing.

    python benchmarks/latency.py LEADS.jsonl

Each lead gets an address at a domain of its own, so the model decides and a rotation turn is taken.
"""

import http.client
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import psutil

KEY = "benchmark"
HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(file: Path) -> None:
    leads = [json.loads(line)["lead"] for line in file.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        with serving(folder):
            pass  # The first start makes the database, and prepares the model if it is not cached.
        started = time.perf_counter()
        with serving(folder) as (connection, process):
            print(f"Ready {time.perf_counter() - started:.1f} s after a restart")
            times: dict[str, list[float]] = {"GET /healthz": [], "decided by a rule": [], "read by the model": []}
            for number, lead in enumerate(leads):
                blocked = {"email": f"lead{number}@rival.example"}
                own = {"email": f"lead@firm{number}.example"}
                times["GET /healthz"].append(timed(connection, "GET", "/healthz"))
                times["decided by a rule"].append(timed(connection, "POST", "/v1/leads", lead | blocked))
                times["read by the model"].append(timed(connection, "POST", "/v1/leads", lead | own))
            floor = statistics.median(times["GET /healthz"])
            for name, taken in times.items():
                p50, p95 = statistics.median(taken), statistics.quantiles(taken, n=20)[-1]
                print(f"{name:18} p50 {p50:5.1f} ms  p95 {p95:5.1f} ms  ({p50 / floor:.0f}x the empty request)")
            print(f"The serving process holds {psutil.Process(process.pid).memory_info().rss / 1e6:.0f} MB")


@contextmanager
def serving(folder: str) -> Iterator[tuple[http.client.HTTPConnection, subprocess.Popen[bytes]]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    leadgate = Path(sys.executable).with_name("leadgate")
    command = [str(leadgate), "serve", "--port", str(port), "--data-dir", folder, "--admin-key", KEY]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                connection = http.client.HTTPConnection("127.0.0.1", port)
                try:
                    timed(connection, "GET", "/readyz")
                    break
                except ConnectionError:
                    time.sleep(0.02)
            yield connection, process
        finally:
            process.terminate()


def timed(connection: http.client.HTTPConnection, method: str, path: str, lead: object = None) -> float:
    body = json.dumps(lead).encode() if lead else None
    started = time.perf_counter()
    connection.request(method, path, body, HEADERS)
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        raise click.ClickException(f"{path} answered {response.status}: {answer.decode()}")
    return (time.perf_counter() - started) * 1000


if __name__ == "__main__":
    main()
