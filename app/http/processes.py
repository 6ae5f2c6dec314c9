"""Runs an application in this process, or in several."""

import gc
import os
import signal
import socket
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory

import uvicorn
from prometheus_client.multiprocess import mark_process_dead
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from app.errors import UnavailableError
from app.monitoring.service import SHARED_FOLDER

DRAIN = 20
"""Seconds that requests under way get to finish when the service is stopped."""


def run(create_app: Callable[[], object], listening: socket.socket, workers: int) -> None:
    config = uvicorn.Config(
        partial(_frozen, create_app),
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
        uvicorn.Server(config).run([listening])
        return

    on_hangup = signal.getsignal(signal.SIGHUP)
    supervisor = _Supervisor(config, sockets=[listening])
    signal.signal(signal.SIGHUP, on_hangup)  # uvicorn would restart its workers, and outlive a closed terminal.
    with TemporaryDirectory(prefix="leadgate-") as os.environ[SHARED_FOLDER]:
        supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        raise UnavailableError("A worker could not start. The log above says why.")


def _frozen(create_app: Callable[[], object]) -> object:
    """What is imported by now stays for good. Each full collection would hold up every request to look through it."""
    app = create_app()
    gc.freeze()
    return app


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        """The requests of a worker that was killed are no longer in progress."""
        before = {process.pid for process in self.processes}
        super().keep_subprocess_alive()
        for pid in before - {process.pid for process in self.processes}:
            mark_process_dead(pid)  # type: ignore[no-untyped-call]

    def terminate_all(self) -> None:
        """While the port stays open here, new callers would wait out the drain, and then be cut off."""
        for listening in self.sockets:
            listening.close()
        super().terminate_all()
