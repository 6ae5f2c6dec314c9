"""The policy's files in a backup, and putting them where `serve` will look.

A start applies the watched file if it differs from the one last applied. So that one is what a backup keeps, and a
restore leaves the active version active, also after a rollback.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import asyncpg

from app.backups.archive import stays_inside
from app.policy import versions
from app.policy.checks import examples_beside
from app.policy.files import SHIPPED, PolicyFile, policy_in
from app.settings import Settings
from app.store.transaction import Transaction
from pipeline.policy import PolicyError

POLICY = policy_in(Path()).name
TESTS = examples_beside(Path(POLICY)).name
UNAPPLIED, ELSEWHERE = "unapplied", "elsewhere"
REASON = "Restored from a backup."

_APPLIED = """
    SELECT file, version, text, lists FROM policy_activations JOIN policy_versions USING (version)
    WHERE file IS NOT NULL ORDER BY id DESC LIMIT 1
"""


class Applied(NamedTuple):
    """The file last applied, as it was then."""

    file: str
    version: str
    text: str
    lists: dict[str, str]


async def gather(driver: asyncpg.Connection, named: Path | None, warn: Callable[[str], None]) -> dict[str, bytes]:
    """By their paths from the policy's folder."""
    if not (applied := await _applied(driver)):
        return {}
    files = {_kept_as(name): text.encode() for name, text in {**applied.lists, POLICY: applied.text}.items()}
    on_disk = PolicyFile(named or Path(applied.file))
    if not on_disk.path.is_file():
        warn(f"{on_disk.path} is not on this machine. The backup has the policy and its lists, but not its tests.")
        return files
    if (tests := examples_beside(on_disk.path)).is_file():
        files[TESTS] = tests.read_bytes()
    if _version_of(on_disk) != applied.version:
        warn(f"{on_disk.path} has an edit that is not applied. A restore puts that into {UNAPPLIED}/.")
        for path in filter(Path.is_file, on_disk.stamps()):
            name = path.relative_to(on_disk.path.parent) if path.is_relative_to(on_disk.path.parent) else path
            files[f"{UNAPPLIED}/{_kept_as(str(name))}"] = path.read_bytes()
    return files


async def put_back(
    driver: asyncpg.Connection,
    files: dict[str, bytes],
    settings: Settings,
    undo: ExitStack,
    warn: Callable[[str], None],
) -> Path | None:
    """Returns the file to watch. Only the data folder is written to, and only if the usual file is not as it was."""
    if not (applied := await _applied(driver)):
        return None
    usual, own = PolicyFile(settings.policy or Path(applied.file)), policy_in(settings.data_dir).absolute()
    tests = examples_beside(usual.path)
    is_usual_applied = _version_of(usual) == applied.version
    has_more = any(name.startswith(f"{UNAPPLIED}/") for name in files) or (TESTS in files and not tests.exists())
    if is_usual_applied and not has_more and files.get(TESTS) in (None, _content(tests)):
        return usual.path

    for name, content in files.items():
        _write(own.parent / name, content, undo, warn)
    for name in applied.lists:
        if not stays_inside(name) and not (own.parent / name).exists():
            warn(f"The policy reads the list {name}, which is not there. Copy it from {own.parent / _kept_as(name)}.")
    if settings.policy and not is_usual_applied and usual.path not in (own, SHIPPED / POLICY):
        warn(f"{usual.path} is not the backup's policy, and `serve` would apply it. First copy {own.parent} over it.")
    return own


async def watch(transaction: Transaction, file: Path, author: str) -> None:
    """Records where the file last applied now lies, so that no other file at its old path is taken for an edit."""
    last, active = await versions.last_from_a_file(transaction), await versions.active_version(transaction)
    if last and active and last.file != str(file):
        await versions.activate(transaction, last.version, author, file=file, reason=REASON)
        if active != last.version:
            await versions.activate(transaction, active, author, reason=REASON, is_rollback=True)


async def _applied(driver: asyncpg.Connection) -> Applied | None:
    row = await driver.fetchrow(_APPLIED)
    return Applied(*row) if row else None


def _kept_as(name: str) -> str:
    """A list may lie outside the policy's folder, where a restore must not write."""
    parts = PurePosixPath(name).parts
    inside = [part for part in parts if part.strip("/") not in ("", "..")]
    return "/".join(parts if stays_inside(name) else [ELSEWHERE, *inside])


def _version_of(file: PolicyFile) -> str | None:
    try:
        return file.read().policy.version
    except PolicyError:
        return None


def _content(path: Path) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.read_bytes()
    return None


def _write(path: Path, content: bytes, undo: ExitStack, warn: Callable[[str], None]) -> None:
    """A file that is in the way is renamed."""
    before = _content(path)
    if before == content:
        return
    if before is None:
        path.parent.mkdir(parents=True, exist_ok=True)
        undo.callback(path.unlink, missing_ok=True)
    else:
        aside = path.rename(f"{path}.before-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}")
        undo.callback(aside.replace, path)
        warn(f"The earlier {path.name} is now {aside}.")
    path.write_bytes(content)
