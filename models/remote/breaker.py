"""Spares leads the wait for a vendor that is down."""

import time
from collections.abc import Callable

FAILURES = 5
PAUSE = 30.0


class Breaker:
    """Opens after FAILURES in a row, and then lets one call through every PAUSE seconds until one succeeds."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures = 0
        self._next_trial = 0.0

    @property
    def wait(self) -> float:
        return max(0.0, self._next_trial - self._clock())

    def admits(self) -> bool:
        if self._failures < FAILURES:
            return True
        if self.wait:
            return False
        # Set now, not when the trial ends: it may be cancelled, and no other call should join it.
        self._next_trial = self._clock() + PAUSE
        return True

    def failed(self) -> None:
        self._failures += 1
        self._next_trial = self._clock() + PAUSE

    def succeeded(self) -> None:
        self._failures = 0
