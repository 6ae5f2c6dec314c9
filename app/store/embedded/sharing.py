"""One server for all the commands on a data folder: the first starts it, any revives it, the last stops it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from app.store.embedded.errors import EmbeddedPostgresError
from app.store.embedded.folder import open_folder
from app.store.embedded.server import Server

WATCH_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30


@contextmanager
def embedded_postgres(data_dir: Path, say: Callable[[str], None]) -> Iterator[str]:
    """Start or join the data folder's cluster, and yield the URL of its database, whose user is a superuser.

    Entering and leaving block. If the server dies in between, it is started again at the same URL.
    `say` gets news meant for a person, at times from another thread.
    """
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(open_folder(data_dir))
            server = Server(folder, say)
            stack.callback(_stop_if_unused, server)
            stack.enter_context(folder.users.held(shared=True))
            with folder.gate.held():
                server.start()
        except OSError as error:
            raise EmbeddedPostgresError(
                f"PostgreSQL cannot be run in the data folder {data_dir}: {error}",
                "Run as the user who made that folder, choose another with --data-dir",
            ) from error
        stack.enter_context(_kept_alive(server))
        yield server.url


def _stop_if_unused(server: Server) -> None:
    # A data folder that was deleted, or was never ours to open, has no server for us to stop.
    with suppress(FileNotFoundError, PermissionError), server.folder.gate.held():
        if server.folder.users.is_free():
            server.stop()


@contextmanager
def _kept_alive(server: Server) -> Iterator[None]:
    leaving = threading.Event()

    def watch() -> None:
        pause = WATCH_SECONDS
        while not leaving.wait(pause):
            try:
                if server.is_gone():
                    server.say("The embedded PostgreSQL has stopped. Starting it again.")
                    with server.folder.gate.held():
                        server.start()
                pause = WATCH_SECONDS
            except (EmbeddedPostgresError, OSError) as error:
                server.say(str(error))
                pause = min(pause * 2, LONGEST_PAUSE_SECONDS)

    watcher = threading.Thread(target=watch, name="postgres-watcher", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        leaving.set()
        watcher.join()
