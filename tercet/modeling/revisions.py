"""Tells one version of a model in a local folder from another."""

from functools import cache
from pathlib import Path

from tercet.core.split_files import file_checksum
from tercet.core.text import digest

_MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".model", ".txt")


@cache
def _checksum(path: Path, size: int, changed: int) -> str:
    """Weights are large, so a file is read again only when it has changed."""
    return file_checksum(path)


def folder_revision(folder: Path) -> str:
    """Hash the names and the contents of a model's files."""
    files = [p for p in sorted(folder.iterdir()) if p.suffix in _MODEL_SUFFIXES and p.is_file()]
    sums = [(p.name, _checksum(p, p.stat().st_size, p.stat().st_ctime_ns)) for p in files]
    return f"folder-{digest(repr(sums))}"
