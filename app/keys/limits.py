"""How many requests each key and each source may make in a minute."""

import time
from typing import NamedTuple

from models.remote import Shared

WINDOW = 60


class RateLimit(NamedTuple):
    per_minute: int
    """For a key or a source that has no limit of its own."""
    shared: Shared

    async def wait_for(self, name: str, per_minute: int) -> int:
        """Counts a request. Returns 0 if it may go on, or else the seconds until one may."""
        window, elapsed = divmod(int(time.time()), WINDOW)
        count = await self.shared.count(f"requests:{window}:{name}", 2 * WINDOW)
        return WINDOW - elapsed if count > per_minute else 0
