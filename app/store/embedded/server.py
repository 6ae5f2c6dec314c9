"""Starting and stopping the server. Callers hold the folder's gate."""

import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from app.store.embedded.binaries import find_binaries
from app.store.embedded.cluster import DATABASE, ROLE, create_cluster, made_by_major
from app.store.embedded.errors import EmbeddedPostgresError
from app.store.embedded.folder import Folder
from app.store.embedded.postmaster import claims_to_be_ready, find_postmaster, recorded_pid

PORT = 5432  # only names the socket
SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "timezone": "UTC",
    # The log is beyond the reach of erasure, so statements and the values in error details stay out of it.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
START_ATTEMPTS = 3
QUIET_SECONDS = 3
PATIENCE_SECONDS = 300  # recovery after a crash may have much to replay


class Server:
    def __init__(self, folder: Folder, say: Callable[[str], None]) -> None:
        self.folder = folder
        self.say = say
        self.socket = folder.socket_dir / f".s.PGSQL.{PORT}"
        self.url = f"postgresql://{ROLE}@/{DATABASE}?host={folder.socket_dir}"

    def is_gone(self) -> bool:
        return self.folder.processes.is_free(shared=True)

    def is_ready(self) -> bool:
        # In this order: a new server replaces the stale pid file before it listens.
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0 and claims_to_be_ready(self.folder)

    def start(self) -> None:
        """Return once the server accepts connections, whoever started it."""
        self.folder.make_private(self.folder.socket_dir)
        if claims_to_be_ready(self.folder) and not self.socket.exists() and find_postmaster(self.folder):
            self.stop()  # something has swept its socket out of /tmp
        if self._comes_up():
            return

        bin_dir = find_binaries(self.folder.account, made_by_major(self.folder), self.say)
        if not self.folder.cluster.exists():
            self.say(f"Creating a private PostgreSQL database in {self.folder.path}.")
            create_cluster(self.folder, bin_dir)
        for _ in range(START_ATTEMPTS):
            self._launch(bin_dir)
            if self._comes_up():
                return
            time.sleep(0.2)  # a killed server's shared memory takes a moment to go
        raise self._failure("stopped as soon as it started")

    def stop(self) -> None:
        # A server that was only just launched has yet to record its pid.
        _wait_until(lambda: self.is_gone() or find_postmaster(self.folder), QUIET_SECONDS)
        if postmaster := find_postmaster(self.folder):
            with suppress(psutil.NoSuchProcess):
                postmaster.send_signal(signal.SIGINT)  # a fast shutdown: roll back, write a checkpoint, exit
            if not _wait_until(self.is_gone, PATIENCE_SECONDS):
                raise self._failure(f"did not stop within {PATIENCE_SECONDS} seconds")
        with suppress(OSError):
            self.folder.socket_dir.rmdir()

    def _comes_up(self) -> bool:
        """Wait until the server is ready (True) or none of its processes is left (False)."""

        def settled() -> bool:
            return self.is_gone() or self.is_ready()

        if not _wait_until(settled, QUIET_SECONDS):
            self.say(f"Waiting for PostgreSQL, which may be recovering. Its log is {self.folder.log}.")
            if not _wait_until(settled, PATIENCE_SECONDS):
                raise self._failure(f"was not ready within {PATIENCE_SECONDS} seconds")
        return not self.is_gone()

    def _launch(self, bin_dir: Path) -> None:
        folder = self.folder
        folder.make_private(folder.cluster.resolve())  # a restored copy may have lost its owner or mode
        folder.make_private(folder.socket_dir)
        folder.log.touch(mode=0o600)
        settings = SETTINGS | {
            "cluster_name": folder.name,
            "unix_socket_directories": folder.as_postgres_sees(folder.socket_dir),
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        with folder.processes.held() as lock, folder.log.open("ab") as log:
            Path(f"{self.socket}.lock").unlink(missing_ok=True)  # a killed server's, whose pid may be in use again
            process = folder.account.spawn(
                [bin_dir / "postgres", "-D", folder.as_postgres_sees(folder.cluster), *options],
                output=log,
                descriptors=(folder.descriptor, lock),
                # The lock was free, so whatever has the recorded pid now is not our server. This is how pg_ctl
                # says so. Deleting the pid file instead would also drop PostgreSQL's check of its shared memory.
                PG_GRANDPARENT_PID=str(recorded_pid(folder) or 0),
            )
        threading.Thread(target=process.wait, name="postgres-reaper", daemon=True).start()

    def _failure(self, what: str) -> EmbeddedPostgresError:
        last_lines = self.folder.log.read_text(errors="replace").splitlines()[-6:]
        return EmbeddedPostgresError(
            "\n  ".join([f"The embedded PostgreSQL {what}. {self.folder.log} ends:", *last_lines]),
            "Mend what the log names",
        )


def _wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
