"""The port, and what answers on it."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from app.errors import UnavailableError
from app.settings import Settings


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
    from app.http.application import create_app
    from app.http.processes import run

    run(partial(create_app, settings), listener.socket, workers)


def answer_probes(listener: Listener, settings: Settings) -> None:
    from app.http.application import create_probes
    from app.http.processes import run

    run(partial(create_probes, settings), listener.socket, workers=1)
