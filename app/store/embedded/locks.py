"""Kernel file locks, which end with their holders however those die.

`filelock` will not do here: one of these locks is shared, and another is handed on to a child process.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Lock:
    path: Path

    @contextmanager
    def held(self, *, shared: bool = False, wait: bool = True) -> Iterator[int]:
        """Yield the lock's descriptor. A child that inherits it keeps the lock after this block."""
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
            yield descriptor
        finally:
            os.close(descriptor)

    def is_free(self, *, shared: bool = False) -> bool:
        try:
            with self.held(shared=shared, wait=False):
                return True
        except BlockingIOError:
            return False
