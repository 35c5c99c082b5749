"""Tells one version of a model in a local folder from another."""

import hashlib
import os
from pathlib import Path

_ENDS = 1 << 20
_MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".model", ".txt")


def folder_revision(folder: Path) -> str:
    """Hash each file's name, size, and first and last megabyte. Weights are too large to read."""
    summary = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _MODEL_SUFFIXES and path.is_file():
            size = path.stat().st_size
            summary.update(os.fsencode(f"{path.name} {size}"))
            with path.open("rb") as file:
                summary.update(file.read(_ENDS))
                file.seek(max(size - _ENDS, 0))
                summary.update(file.read(_ENDS))
    return f"folder-{summary.hexdigest()[:16]}"
