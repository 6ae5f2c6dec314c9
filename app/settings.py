"""How a process is set up. Each setting is a flag, and a variable LEADGATE_<NAME>."""

import getpass
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

_ROOT = Path(__file__).parent.parent
CHECKOUT = _ROOT if (_ROOT / "dev").is_file() and (_ROOT / "pyproject.toml").is_file() else None
"""The checkout that Leadgate runs from, unless it is installed."""

DEFAULT_DATA_DIR = CHECKOUT / ".leadgate" if CHECKOUT else user_data_path("leadgate")
RATE_LIMIT = 60_000
CAPACITY = 128
DEADLINE = 30.0


class Settings(NamedTuple):
    database_url: str
    data_dir: Path
    policy: Path | None = None
    config: Path | None = None
    redis_url: str | None = None
    rate_limit: int = RATE_LIMIT
    capacity: int = CAPACITY
    deadline: float = DEADLINE
    jobs: bool = True
    retention_days: int | None = None


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "unknown"
