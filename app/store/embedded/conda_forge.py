"""Installing conda-forge's build of PostgreSQL.

The download runs this file in a child process. That keeps rattler and its event loop out of the service,
and lets the files be readable to root's stand-in whatever the caller's umask.
"""

import asyncio
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from app.store.embedded.errors import EmbeddedPostgresError
from app.store.embedded.locks import Lock

# A prefix has its own path compiled in, so it cannot be built aside and renamed. This file marks it as whole.
COMPLETE = ".complete"


def install_once(major: int, prefix: Path, say: Callable[[str], None]) -> None:
    if (prefix / COMPLETE).exists():
        return
    say(f"This machine has no PostgreSQL {major}. Installing conda-forge's build (about 42 MB) in {prefix}.")
    child = subprocess.run(
        [sys.executable, "-P", __file__, str(major), prefix], capture_output=True, errors="replace", umask=0o022
    )
    if not (prefix / COMPLETE).exists():
        raise EmbeddedPostgresError(
            f"PostgreSQL {major} could not be installed from conda-forge: {child.stderr}",
            f"Check the network, install PostgreSQL {major} with your package manager",
        )


def _install(major: str, prefix: Path) -> None:
    prefix.mkdir(parents=True, exist_ok=True)
    with Lock(prefix / ".lock").held(), tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        if not (prefix / COMPLETE).exists():  # another command may have finished while we waited
            asyncio.run(_fetch(f"postgresql {major}.*", prefix, Path(downloads)))
            (prefix / COMPLETE).touch()


async def _fetch(spec: str, prefix: Path, downloads: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # Declaring the prefix empty overwrites whatever an interrupted install left in it.
    await rattler.install(records, prefix, cache_dir=downloads / "packages", installed_packages=[], show_progress=False)


if __name__ == "__main__":
    try:
        _install(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:  # rattler's errors have no common base
        sys.exit(str(error))
