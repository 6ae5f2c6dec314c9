"""A policy on disk, with the list files that it names."""

import shutil
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from app.files.encoding import open_text
from app.files.rows import UnreadableFileError
from app.settings import CHECKOUT
from pipeline.policy import Policy, PolicyError, parse_policy

SHIPPED = Path(str(files("policies")))
LARGEST_FILE = 16 * 1024 * 1024


class Draft(NamedTuple):
    """A valid policy with the texts that it was read from."""

    policy: Policy
    text: str
    lists: dict[str, str]


class PolicyFile:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._stamps: dict[Path, tuple[int, int] | None] = {}

    def read(self, deciders: Collection[str] | None = None) -> Draft:
        """Raises PolicyError, also if the policy names a decider that is not among `deciders`."""
        self._stamps = {}
        lists: dict[str, str] = {}

        def read_list(name: str) -> str:
            return lists.setdefault(name, self._text(self.path.parent / name))

        try:
            text = self._text(self.path)
        except OSError as error:
            raise PolicyError.at(str(self.path), None, f"cannot be read: {error.strerror}. Check the path.") from None
        return Draft(parse_policy(text, str(self.path), read_list, deciders), text, lists)

    def stamps(self) -> dict[Path, tuple[int, int] | None]:
        """How the files of the last reading stand now, be they missing."""
        return {path: _stamp(path) for path in self._stamps}

    def has_changed(self) -> bool:
        return self.stamps() != self._stamps

    def _text(self, path: Path) -> str:
        stamp = self._stamps[path] = _stamp(path)
        if stamp and (stamp[1] > LARGEST_FILE or not path.is_file()):
            raise PolicyError.at(str(path), None, f"this is no file of at most {LARGEST_FILE >> 20} MB.")
        try:
            with open_text(path) as file:
                return file.read()
        except UnreadableFileError as error:
            raise PolicyError.at(str(path), None, str(error).partition(": ")[2]) from None


def default_policy(data_dir: Path) -> Path:
    """The data folder's, or else the checkout's. An installed Leadgate gets a copy, which no upgrade touches."""
    own = policy_in(data_dir)
    if not own.exists():
        if CHECKOUT:
            return SHIPPED / own.name
        shutil.copytree(SHIPPED, own.parent, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__*"))
    return own


def policy_in(data_dir: Path) -> Path:
    return data_dir / "policies" / "default.yaml"


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
