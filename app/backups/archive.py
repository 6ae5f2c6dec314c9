"""The backup file: a ZIP of a manifest, each table in the text format of PostgreSQL's COPY, and the policy's files.

It holds rows and no SQL. The migrations build the schema, so a backup moves between any two versions of PostgreSQL.
"""

import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgspec
from msgspec import Struct

from app.errors import ConflictError, InvalidError
from app.store.migrating import known_revisions

FORMAT = 1
MARK, MANIFEST, TABLES, POLICY = "leadgate-backup", "manifest.json", "tables/", "policy/"
_FIRST_NAME_AT = 30
"""The mark is the first member, so its name stands at this byte even in a file that has lost its end."""
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class Contents(Struct):
    columns: list[str]
    rows: int


class Manifest(Struct):
    taken_at: datetime
    leadgate: str
    revision: str
    tables: dict[str, Contents]
    sequences: dict[str, int]
    policy_files: list[str]


class Archive:
    manifest: Manifest

    def __init__(self, members: ZipFile) -> None:
        self._members = members

    def new_table(self, name: str) -> IO[bytes]:
        return self._members.open(TABLES + name, "w", force_zip64=True)

    def table(self, name: str) -> IO[bytes]:
        return self._members.open(TABLES + name)

    def finish(self, manifest: Manifest, policy_files: dict[str, bytes]) -> None:
        for name, content in policy_files.items():
            self._members.writestr(POLICY + name, content)
        self._members.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
        self.manifest = manifest

    def policy_files(self) -> dict[str, bytes]:
        return {name: self._members.read(POLICY + name) for name in self.manifest.policy_files}


@contextmanager
def new_archive(path: Path, *, overwrite: bool) -> Iterator[Archive]:
    """It is written aside, for its owner alone, and gets its name only when it is whole and on the disk."""
    if path.exists() and not path.is_file():
        raise InvalidError(f"{path} is not a regular file. Name a file to write.")
    if not overwrite:
        _refuse_if_taken(path)
    if not path.parent.is_dir():
        raise InvalidError(f"There is no folder {path.parent}.")
    descriptor, name = tempfile.mkstemp(".partial", f".{path.name[:50]}.", path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as members:
                members.writestr(MARK, str(FORMAT))
                yield Archive(members)
            file.flush()
            os.fsync(descriptor)
        _publish(draft, path, overwrite)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def checked_archive(path: Path) -> Iterator[Archive]:
    """Reads the whole file once, and refuses one that could not be restored."""
    with path.open("rb") as file:
        if file.read(_FIRST_NAME_AT + len(MARK))[_FIRST_NAME_AT:] != MARK.encode():
            raise InvalidError(f"{path} was not made by `leadgate backup`.")
        try:
            members = ZipFile(file)
            manifest = _checked_manifest(members, path)
        except _DAMAGE:
            raise InvalidError(f"{path} is cut off or damaged. Copy it again, or use another backup.") from None
        archive = Archive(members)
        archive.manifest = manifest
        yield archive


def stays_inside(name: str) -> bool:
    """Whether a path from a folder leads to a file beneath that folder."""
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts


def _checked_manifest(members: ZipFile, path: Path) -> Manifest:
    if int(members.read(MARK)) > FORMAT:
        raise InvalidError(f"A later Leadgate made {path}. Upgrade this one.")
    manifest = msgspec.json.decode(members.read(MANIFEST), type=Manifest)
    if manifest.revision not in known_revisions():
        raise InvalidError(f"A later Leadgate ({manifest.leadgate}) made {path}. Upgrade this one.")
    listed = {*(TABLES + name for name in manifest.tables), *(POLICY + name for name in manifest.policy_files)}
    is_whole = set(members.namelist()) == {MARK, MANIFEST, *listed} and members.testzip() is None
    if not (is_whole and all(map(stays_inside, manifest.policy_files))):
        raise BadZipFile
    return manifest


def _refuse_if_taken(path: Path) -> None:
    if os.path.lexists(path):
        raise ConflictError(f"{path} exists. Choose another name, or add --overwrite.")


def _publish(draft: Path, path: Path, overwrite: bool) -> None:
    if overwrite:
        draft.replace(path)
    else:
        try:
            path.hardlink_to(draft)  # Unlike a rename, it fails if the name has been taken meanwhile.
        except OSError:  # Some file systems have no links.
            _refuse_if_taken(path)
            draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
