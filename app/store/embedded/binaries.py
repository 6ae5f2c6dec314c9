"""Finding PostgreSQL's programs: the machine's own, or else conda-forge's."""

import os
import re
import stat
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

from app.store.embedded import conda_forge
from app.store.embedded.account import Account
from app.store.embedded.errors import EmbeddedPostgresError

OLDEST_MAJOR = 15
DOWNLOADED_MAJOR = 18
USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",  # Debian, Ubuntu
    "usr/pgsql-*/bin",  # RHEL, Fedora
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",  # Homebrew on Intel
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "usr/local/pgsql/bin",
)


def find_binaries(account: Account, major: int | None, say: Callable[[str], None]) -> Path:
    """The `bin` folder of that major version, or with None of any supported one."""
    for bin_dir in _installed():
        found = _major_version(bin_dir, account)
        if found and (found == major if major else found >= OLDEST_MAJOR):
            return bin_dir

    major = major or DOWNLOADED_MAJOR
    prefix = _cache(account) / f"postgresql-{major}"
    conda_forge.install_once(major, prefix, say)
    if _major_version(prefix / "bin", account) != major:
        raise EmbeddedPostgresError(
            f"The PostgreSQL in {prefix} does not run.",
            f"Remove that folder to fetch it again, install PostgreSQL {major} with your package manager",
        )
    return prefix / "bin"


def _installed() -> Iterator[Path]:
    for entry in os.get_exec_path():
        # Links are followed because initdb needs `postgres` beside it. Unlike Path, os.path skips unreadable folders.
        yield Path(os.path.realpath(Path(entry, "postgres"))).parent
    for pattern in USUAL_PLACES:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _major_version(bin_dir: Path, account: Account) -> int | None:
    """None unless the account can run a server from there."""
    if not all(os.access(bin_dir / program, os.X_OK) for program in ("postgres", "initdb")):
        return None
    try:
        banner = account.run([bin_dir / "postgres", "--version"])
    except (OSError, subprocess.CalledProcessError):
        return None
    version = re.search(r"\(PostgreSQL\) (\d+)", banner)
    return int(version[1]) if version else None


def _cache(account: Account) -> Path:
    cache = Path(os.environ.get("LEADGATE_CACHE_DIR") or platformdirs.user_cache_path("leadgate")).resolve()
    if account.is_stand_in and not _open_to_all(cache):
        return platformdirs.site_cache_path("leadgate")  # the stand-in cannot run programs beneath /root
    return cache


def _open_to_all(path: Path) -> bool:
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in (path, *path.parents) if folder.exists())
