"""A real `leadgate serve`, and a client that adds little time of its own."""

import http.client
import json
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click
import httpx

KEY = "benchmark"
HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
LEADGATE = Path(sys.executable).with_name("leadgate")
LEADS_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

Lead = dict[str, Any]


class Client:
    """One kept-alive connection."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def timed(self, path: str, body: object = None) -> float:
        """The milliseconds to a 200. With a body it is a POST."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        started = time.perf_counter()
        self._connection.request(method, path, content, HEADERS)
        response = self._connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise click.ClickException(f"{path} answered {response.status}: {answer.decode()}")
        return (time.perf_counter() - started) * 1000


class Served(NamedTuple):
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def client(self) -> httpx.Client:
        """For when the answers matter, and a millisecond does not."""
        key = {"Authorization": HEADERS["Authorization"]}
        return httpx.Client(base_url=self.url, headers=key, timeout=600, trust_env=False)


@contextmanager
def serving(folder: Path, *options: object) -> Iterator[Served]:
    """With the embedded database in `folder`, unless the options name another."""
    with answering(LEADGATE, "serve", "--data-dir", folder, "--admin-key", KEY, *options) as served:
        yield served


def config_in(folder: Path, **sections: object) -> Path:
    (file := folder / "config.yaml").write_text(json.dumps({"version": 1, **sections}))
    return file


@contextmanager
def answering(*command: object) -> Iterator[Served]:
    """Runs a server that takes `--port`, from when its /readyz answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [*map(str, command), "--port", str(port)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _is_ready(port):
                if process.poll() is not None:
                    raise click.ClickException(f"This ended before it was ready: {' '.join(arguments)}")
                time.sleep(0.02)
            yield Served(port, process.pid)
        finally:
            process.terminate()


def _is_ready(port: int) -> bool:
    try:
        Client(port).timed("/readyz")
    except (ConnectionError, click.ClickException):
        return False
    return True


def read_leads(file: Path) -> list[Lead]:
    """The leads of a labelled JSON Lines file."""
    return [json.loads(line)["lead"] for line in file.read_bytes().splitlines()]


def p50(times: Sequence[float]) -> float:
    return statistics.median(times)


def p95(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]
