"""Where the cluster, its socket, its log and its locks lie."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from app.store.embedded.account import Account
from app.store.embedded.errors import EmbeddedPostgresError
from app.store.embedded.locks import Lock

# A socket's address holds 103 bytes on macOS, 14 of them for its name. The folder also goes into a URL unquoted.
FIT_FOR_A_SOCKET = re.compile(r"[\w./-]{1,88}", re.ASCII)
OPEN_DESCRIPTORS = Path("/proc/self/fd")
POSTGRES, CLUSTER = "postgres", "cluster"


class Folder:
    """`postgres/` in the data folder."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self.descriptor = descriptor
        self.cluster = path / CLUSTER
        self.log = path / "postgres.log"
        self.account = Account.for_cluster(self.cluster)

        self.gate = Lock(path / "gate.lock")
        """Held to create, start or stop the cluster."""
        self.users = Lock(path / "users.lock")
        """Shared by the commands that use the cluster."""
        self.processes = Lock(path / "processes.lock")
        """Inherited by every process of PostgreSQL's, so it is free once the last of them has gone."""

        status = os.fstat(descriptor)
        self.name = f"leadgate-{self.account.uid}-{status.st_dev:x}-{status.st_ino:x}"
        """Unique on this machine, and the same by whichever path the folder is reached."""
        inside = path / "socket"
        # Not TMPDIR: it may be long too, and may differ between two commands.
        self.socket_dir = inside if FIT_FOR_A_SOCKET.fullmatch(str(inside)) else Path("/tmp", self.name)

    def as_postgres_sees(self, path: Path) -> Path:
        """Root's stand-in may be unable to walk down to this folder (from /root, say), so it is handed it open."""
        if self.account.is_stand_in and path.is_relative_to(self.path) and OPEN_DESCRIPTORS.is_dir():
            return OPEN_DESCRIPTORS / str(self.descriptor) / path.relative_to(self.path)
        return path

    def make_private(self, path: Path) -> None:
        """Make a folder that only PostgreSQL's account can enter, or check the one that is there."""
        path.mkdir(mode=0o700, exist_ok=True)
        status = path.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid not in (self.account.uid, os.geteuid()):
            raise EmbeddedPostgresError(f"{path} is not a folder of this user's.", "Remove it")
        path.chmod(0o700)
        self.account.adopt(path)


def has_cluster(data_dir: Path) -> bool:
    return (data_dir / POSTGRES / CLUSTER).exists()


@contextmanager
def open_folder(data_dir: Path) -> Iterator[Folder]:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = data_dir.resolve() / POSTGRES
    path.mkdir(exist_ok=True)
    path.chmod(0o711)  # root's stand-in passes through; all that lies inside is private
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield Folder(path, descriptor)
    finally:
        os.close(descriptor)
