"""What PostgreSQL's main process says of itself in postmaster.pid. A kill leaves that file behind, so it may lie."""

from contextlib import suppress

import psutil

from app.store.embedded.folder import Folder

PID_LINE, STATUS_LINE = 0, 7


def recorded_pid(folder: Folder) -> int | None:
    pid = _line(folder, PID_LINE)
    return int(pid) if pid.isdecimal() else None


def claims_to_be_ready(folder: Folder) -> bool:
    return _line(folder, STATUS_LINE) == "ready"


def find_postmaster(folder: Folder) -> psutil.Process | None:
    """The process with the recorded pid, unless that pid has since gone to another."""
    if pid := recorded_pid(folder):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if f"--cluster_name={folder.name}" in process.cmdline():
                return process
    return None


def _line(folder: Folder, number: int) -> str:
    try:
        return (folder.cluster / "postmaster.pid").read_text(errors="replace").splitlines()[number].strip()
    except (FileNotFoundError, IndexError):
        return ""
