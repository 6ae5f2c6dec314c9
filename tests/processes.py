"""`leadgate` as a process of its own, for what a thread cannot show: its output, signals and installation."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psutil

from tests.running import client, eventually

LEADGATE = Path(sys.executable).with_name("leadgate")
_ABOUT_THE_MACHINE = ("LEADGATE_CACHE_DIR", "LEADGATE_BASE_MODEL")

# A child inherits what is ignored, as under nohup or in the background. It does not inherit a handler.
for _number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


class Process:
    def __init__(self, folder, arguments, program, variables):
        self._out, self._err = (folder / f"{uuid4()}.{stream}" for stream in ("out", "err"))
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("LEADGATE_") or k in _ABOUT_THE_MACHINE}
        with self._out.open("w") as out, self._err.open("w") as err:
            self.popen = subprocess.Popen(
                [program, *map(str, arguments)],
                cwd=folder,
                env=inherited | variables,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()

    def says(self, pattern):
        """Waits for a match in its output, and returns that."""
        eventually(lambda: re.search(pattern, self.out + self.err) or self.popen.poll() is not None, seconds=600)
        match = re.search(pattern, self.out + self.err)
        assert match, self.err
        return match[0]

    def client(self, key=None):
        url = self.says(r"http://[\d.]+:\d+")
        headers = {"Authorization": "Bearer " + (key or self.says(r"lg_\w+"))}
        return client(url, headers=headers)

    def stop(self, number):
        """Signals its whole group, as a terminal does. Returns its exit status."""
        os.killpg(self.popen.pid, number)
        return self.popen.wait(60)


@contextmanager
def started(folder, *arguments, program=LEADGATE, **variables):
    process = Process(folder, arguments, program, variables)
    try:
        yield process
    finally:
        process.popen.terminate()
        process.popen.wait(60)


def databases_in(folder):
    """The PostgreSQL servers that run on a data folder beneath this one."""
    running = psutil.process_iter(["name", "cwd"])
    return [p for p in running if p.info["name"] == "postgres" and Path(p.info["cwd"] or "/").is_relative_to(folder)]
