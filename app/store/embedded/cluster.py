"""The cluster on disk: making it, and telling which version did."""

import shutil
import subprocess
from pathlib import Path

from app.store.embedded.errors import EmbeddedPostgresError
from app.store.embedded.folder import Folder

ROLE = DATABASE = "leadgate"
INITDB_OPTIONS = (
    f"--username={ROLE}",
    "--auth-local=trust",  # the socket's folder keeps other users out
    "--auth-host=reject",
    "--encoding=UTF8",
    "--locale=C",  # exists everywhere, and no upgrade of the C library reorders an index
)


def made_by_major(folder: Folder) -> int | None:
    """None when there is no cluster yet."""
    if not folder.cluster.exists():
        return None
    try:
        return int((folder.cluster / "PG_VERSION").read_text())
    except (FileNotFoundError, ValueError) as error:
        raise EmbeddedPostgresError(
            f"{folder.cluster} is damaged: its PG_VERSION file is missing or unreadable.",
            "Move it away and run `leadgate restore` or start afresh",
        ) from error


def create_cluster(folder: Folder, bin_dir: Path) -> None:
    """Build the cluster aside and rename it, so that it is either whole or absent."""
    draft = folder.path / "cluster.draft"
    target = folder.as_postgres_sees(draft)
    with folder.processes.held() as lock:  # waits for an initdb that outlived its command
        shutil.rmtree(draft, ignore_errors=True)
        folder.make_private(draft)
        descriptors = (folder.descriptor, lock)
        try:
            folder.account.run([bin_dir / "initdb", "-D", target, *INITDB_OPTIONS], descriptors=descriptors)
            folder.account.run(
                [bin_dir / "postgres", "--single", "-D", target, "-c", "exit_on_error=on", "postgres"],
                stdin=f"CREATE DATABASE {DATABASE}\n",
                descriptors=descriptors,
            )
        except subprocess.CalledProcessError as error:
            shutil.rmtree(draft, ignore_errors=True)
            raise EmbeddedPostgresError(
                f"PostgreSQL could not create its cluster in {folder.path}:\n{error.output}",
                "Choose a data folder on a local disk with free space",
            ) from error
        draft.rename(folder.cluster)
