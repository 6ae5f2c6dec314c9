"""Leadgate knows an owner by an address, and a CRM by an id."""

import asyncio
import time
from collections.abc import Awaitable, Callable

FRESH_FOR = 300


class Owners:
    def __init__(self, crm: str, given: dict[str, str], fetch: Callable[[], Awaitable[dict[str, str]]]) -> None:
        self._crm, self._given, self._fetch = crm, given, fetch
        self._ids: dict[str, str] = {}
        self._fetched_at = -float("inf")
        self._fetching = asyncio.Lock()

    async def id_of(self, address: str) -> str | None:
        return (await self._listed(lambda ids: address in ids)).get(address)

    async def address_of(self, owner_id: str) -> str | None:
        ids = await self._listed(lambda ids: owner_id in ids.values())
        # The config file's own come last, and are the addresses that the policy knows.
        return next((address for address, one in reversed(ids.items()) if one == owner_id), None)

    def how_to_add(self, address: str) -> str:
        return f"{address} is no active user of {self._crm}. Add them there, or give their id under owners:."

    async def refresh(self) -> dict[str, str]:
        """Callers who ask together share one listing."""
        asked_at = time.monotonic()
        async with self._fetching:
            if self._fetched_at < asked_at:
                both = await self._fetch() | self._given
                self._ids = {address.lower(): owner_id for address, owner_id in both.items()}
                self._fetched_at = time.monotonic()
        return self._ids

    async def _listed(self, has_it: Callable[[dict[str, str]], bool]) -> dict[str, str]:
        is_fresh = time.monotonic() < self._fetched_at + FRESH_FOR
        return self._ids if is_fresh and has_it(self._ids) else await self.refresh()
