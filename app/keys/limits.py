"""How many requests each key may make in a minute."""

import time
from typing import NamedTuple

from models.remote import Shared

WINDOW = 60


class RateLimit(NamedTuple):
    per_minute: int
    shared: Shared

    async def wait_for(self, name: str) -> int:
        """Counts a request. Returns 0 if it may go on, or else the seconds until one may."""
        window, elapsed = divmod(int(time.time()), WINDOW)
        count = await self.shared.count(f"requests:{window}:{name}", 2 * WINDOW)
        return WINDOW - elapsed if count > self.per_minute else 0
