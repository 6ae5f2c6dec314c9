"""The port, and the processes that answer on it."""

import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory

from app.errors import UnavailableError
from app.settings import Settings

DRAIN = 20
"""Seconds that requests under way get to finish when the service is stopped."""


class Listener:
    """Bound before anything slow, so that a port in use is the first thing one hears of."""

    def __init__(self, host: str, port: int) -> None:
        self._wanted = f"{host}:{port}"
        self.socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with self._explained():
            self.socket.bind((host, port))

    def listen(self) -> None:
        """From here on a caller waits for its answer instead of being refused."""
        with self._explained():
            self.socket.listen(2048)

    def close(self) -> None:
        self.socket.close()

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.close()
            remedy = "Try another --host or --port."
            raise UnavailableError(f"Cannot listen on {self._wanted}: {error.strerror}. {remedy}") from None


def answer_requests(listener: Listener, settings: Settings, workers: int) -> None:
    """Returns when the service is stopped. The imports are here so that other commands start without them."""
    import uvicorn
    from uvicorn.config import STARTUP_FAILURE
    from uvicorn.supervisors import Multiprocess

    from app.http.application import create_app

    config = uvicorn.Config(
        partial(create_app, settings),
        factory=True,
        workers=workers,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=DRAIN,
        timeout_worker_healthcheck=60,
    )
    if workers == 1:
        uvicorn.Server(config).run([listener.socket])
        return

    on_hangup = signal.getsignal(signal.SIGHUP)
    supervisor = Multiprocess(config, sockets=[listener.socket])
    signal.signal(signal.SIGHUP, on_hangup)  # uvicorn would restart its workers, and outlive a closed terminal.
    with TemporaryDirectory(prefix="leadgate-") as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics  # The processes add up their metrics there.
        supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        raise UnavailableError("A worker could not start. The log above says why.")
