"""Files that are served as they are."""

from pathlib import Path
from typing import Any

from litestar import Router
from litestar.file_system import BaseLocalFileSystem
from litestar.static_files import create_static_files_router
from litestar.types import FileInfo, PathType


class _Files(BaseLocalFileSystem):
    async def info(self, path: PathType, **options: Any) -> FileInfo:
        try:
            return await super().info(path, **options)
        except (OSError, ValueError):  # A name that no file can have: too long, with a NUL, or below a file.
            raise FileNotFoundError from None


def static_files(path: str, folder: Path, **options: Any) -> Router:
    return create_static_files_router(path, [folder], _Files(), **options)
