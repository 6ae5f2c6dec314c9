"""However a command is told to stop, it unwinds, and so stops the embedded database."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_TERMINATED = 128 + signal.SIGTERM


def unwind_on_signals() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup it is ignored, and stays so.
        # By way of SIGTERM, on which the server first finishes the requests under way.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


@contextmanager
def until_stopped() -> Iterator[None]:
    """For a command that has no other end, to which being stopped is no failure."""
    try:
        yield
    except KeyboardInterrupt:
        pass
    except SystemExit as stop:
        if stop.code != _TERMINATED:
            raise
