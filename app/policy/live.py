"""The active policy, as this process knows it."""

import asyncio
import re
from collections.abc import Collection

import structlog

from app.policy import versions
from app.policy.files import PolicyFile
from app.settings import local_user
from app.store.database import Database
from pipeline.answers import LOCAL
from pipeline.policy import Policy, PolicyError

SETTLE = 0.15
"""Seconds for which a changed file must lie still. Half of a policy can be a valid policy."""
_QUOTED_ADDRESS = re.compile(r'"[^"\n]*(?:@|\d{3})[^"\n]*"(?!\w)')
"""A policy's fault may quote an address or a number from a blocklist, which the log must not."""

log = structlog.get_logger()


class LivePolicy:
    active: Policy

    def __init__(self, database: Database, file: PolicyFile | None, deciders: Collection[str]) -> None:
        self._database, self.file = database, file
        self.deciders = set(deciders)
        """Those that a policy may name."""
        self.refused: str | None = None
        """Why the file as it stands is not the active policy."""
        self._pending = file is not None
        self.path = file.path if file else None
        """The file that is watched or pinned."""

    async def start(self) -> None:
        """Raises PolicyError only when the file is bad and there is no good policy to stay on."""
        if version := await versions.active_version(self._database):
            self.active = await versions.load(self._database, version)
            # A command that is run without --config finds no fault in what the service has accepted.
            self.deciders |= {self.active.decider, self.active.shadow or LOCAL} - {LOCAL}
        if not await self._catch_up(version):
            raise PolicyError(self.refused or "The database holds no policy yet. Start `leadgate serve` first.")

    async def pin(self, file: PolicyFile) -> None:
        """Uses a file in this process alone. Its version is stored for the log, and not activated."""
        draft = file.read(self.deciders)
        await versions.keep(self._database, draft)
        self.active, self.path = draft.policy, file.path

    async def refresh(self) -> None:
        """Takes up a saved edit, and a version that another process has activated."""
        if self.file and self.file.has_changed():
            stamps = self.file.stamps()
            await asyncio.sleep(SETTLE)
            self._pending = stamps == self.file.stamps()
        before = self.active.version
        if (version := await self._catch_up(before)) != before:
            log.info("policy.activated", version=version)

    async def _catch_up(self, known: str | None) -> str | None:
        """Returns the active version. `refused` changes last, so that no one reads "accepted" before it is live."""
        refused = await self._apply(self.file) if self.file and self._pending else self.refused
        version = await versions.active_version(self._database)
        if version and version != known:
            self.active = await versions.load(self._database, version)
        self.refused, self._pending = refused, False
        return version

    async def _apply(self, file: PolicyFile) -> str | None:
        """Returns why the file is refused, if it is."""
        try:
            draft = await asyncio.to_thread(file.read, self.deciders)
        except PolicyError as error:
            log.error("policy.refused", problem=_QUOTED_ADDRESS.sub('"..."', str(error)))
            return str(error)
        await versions.apply_if_changed(self._database, draft, file.path, local_user())
        return None
