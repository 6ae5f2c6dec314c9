"""The system account that PostgreSQL runs as. It refuses to run as root."""

import os
import pwd
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from app.store.embedded.errors import EmbeddedPostgresError

STAND_INS_FOR_ROOT = ("leadgate", "postgres", "nobody")
INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH")  # neither Leadgate's secrets nor a stray PGPORT


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def for_cluster(cls, cluster: Path) -> Self:
        """The current user. For root, the cluster's owner or else an unprivileged account."""
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        with suppress(FileNotFoundError):
            if (status := cluster.stat()).st_uid != 0:
                return cls(status.st_uid, status.st_gid)
        for name in STAND_INS_FOR_ROOT:
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(entry.pw_uid, entry.pw_gid)
        raise EmbeddedPostgresError(
            "PostgreSQL will not run as root, and this machine has no unprivileged account for it.",
            "Make one with `useradd --system leadgate`",
        )

    @property
    def is_stand_in(self) -> bool:
        return self.uid != os.geteuid()

    def adopt(self, folder: Path) -> None:
        """Take over a folder that root made or copied. The folder goes last, so an interrupted run is repeated."""
        if self.is_stand_in and folder.lstat().st_uid == 0:
            for path in [*folder.rglob("*"), folder]:
                os.lchown(path, self.uid, self.gid)

    def spawn(
        self,
        command: Sequence[str | Path],
        *,
        output: IO[bytes] | int = subprocess.PIPE,
        descriptors: Sequence[int] = (),
        **variables: str,
    ) -> subprocess.Popen[str]:
        inherited = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE if output == subprocess.PIPE else subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            errors="replace",
            pass_fds=descriptors,
            cwd="/",
            env={**inherited, "LC_ALL": "C", **variables},
            user=self.uid if self.is_stand_in else None,
            group=self.gid if self.is_stand_in else None,
            extra_groups=[] if self.is_stand_in else None,
            start_new_session=True,  # Ctrl-C must reach Leadgate alone, which needs the database while it drains
        )

    def run(self, command: Sequence[str | Path], *, stdin: str = "", descriptors: Sequence[int] = ()) -> str:
        """Return the command's output, or raise `CalledProcessError` with it."""
        with self.spawn(command, descriptors=descriptors) as process:
            output, _ = process.communicate(stdin)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command, output)
        return output
