"""The per-user cache: the base encoder, and each model exported for serving."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from models.local.bundle import Bundle, Manifest

EXPORT_FORMAT = 1
"""Raise it when `export` changes what it writes, so that older exports are made again."""
BASE_FILES = ("config.json", "model.safetensors", "tokenizer.json")


class ModelUnavailableError(RuntimeError):
    pass


def base_folder(manifest: Manifest) -> Path:
    """The base encoder: in LEADGATE_BASE_MODEL, or else from Hugging Face at the pinned revision."""
    if chosen := os.environ.get("LEADGATE_BASE_MODEL"):
        if missing := [name for name in BASE_FILES if not Path(chosen, name).is_file()]:
            raise ModelUnavailableError(f"LEADGATE_BASE_MODEL is {chosen}, which lacks {', '.join(missing)}.")
        return Path(chosen)

    from huggingface_hub import hf_hub_download

    try:
        files = [hf_hub_download(manifest.base, name, revision=manifest.revision) for name in BASE_FILES]
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise ModelUnavailableError(
            f"Could not fetch {manifest.base} from Hugging Face ({type(error).__name__}). Without a network, "
            f"put its {', '.join(BASE_FILES)} in a folder and set LEADGATE_BASE_MODEL to it."
        ) from error
    return Path(files[0]).parent


def exported(bundle: Bundle, say: Callable[[str], None]) -> Path:
    """The folder with `bundle` as ONNX int8. The first caller makes it, and the others wait."""
    cache = Path(os.environ.get("LEADGATE_CACHE_DIR") or user_cache_path("leadgate")) / "models"
    folder = cache / f"{bundle.weights_digest[:16]}-{EXPORT_FORMAT}"
    if folder.is_dir():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    if not any(cache.glob(f"*-{EXPORT_FORMAT}")):
        say("Fetching the base encoder (480 MB, the first time only)")
    base = base_folder(bundle.manifest)
    say("Preparing the model for this machine (about half a minute, once per model)")
    with FileLock(cache / "export.lock"):
        if not folder.is_dir():
            for interrupted in cache.glob("export-*"):
                shutil.rmtree(interrupted, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix="export-", dir=cache) as scratch:
                _export(bundle, base, Path(scratch)).rename(folder)
    return folder


def _export(bundle: Bundle, base: Path, scratch: Path) -> Path:
    """In a child process, so that the one that serves never holds torch."""
    bundle.write(scratch / "bundle")
    folders = scratch / "bundle", base, scratch / "onnx"
    command = [sys.executable, "-P", "-m", "models.local.export", *map(str, folders)]
    child = subprocess.run(command, capture_output=True, text=True, check=False)
    if child.returncode:
        cause = child.stderr.strip().splitlines()[-1:] or [f"exit status {child.returncode}; it needs 3 GB of memory"]
        raise ModelUnavailableError(f"Could not prepare the model: {cause[0]}")
    return scratch / "onnx"
