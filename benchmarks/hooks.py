"""Posts simultaneous batches to a hook, and measures how soon they are acknowledged, decided and delivered.

    python -m benchmarks.hooks

It starts its own PostgreSQL, service and webhook receiver. Every batch is then sent again, as a sender's retry.
"""

import json
import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx

from app.store.embedded import embedded_postgres
from benchmarks.people import MESSAGE, Lead, World, serving

TOKEN = secrets.token_hex(16)


@click.command(help=__doc__)
@click.option("--batches", default=10, show_default=True)
@click.option("--size", default=100, show_default=True, help="Events in a batch.")
def main(batches: int, size: int) -> None:
    world = World()
    sent = [[world.stranger() | {"message": MESSAGE} for _ in range(size)] for _ in range(batches)]
    with (
        TemporaryDirectory() as name,
        embedded_postgres(folder := Path(name), print) as url,
        receiving() as (sink, got),
    ):
        sources = {"site": {"type": "form", "token": TOKEN}}
        sinks = {"automation": {"type": "webhook", "url": sink, "secret": f"whsec_{TOKEN}"}}
        (folder / "config.yaml").write_text(json.dumps({"version": 1, "sources": sources, "sinks": sinks}))
        with serving(url, folder, config=folder / "config.yaml") as service:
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


@contextmanager
def receiving() -> Iterator[tuple[str, Counter[str]]]:
    """A receiver's address, and how many decisions it has got on each phone number, which no two leads share."""
    got: Counter[str] = Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            got[json.loads(self.rfile.read(int(self.headers["content-length"])))["data"]["input"]["phone"]] += 1
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", got
        server.shutdown()


if __name__ == "__main__":
    main()
