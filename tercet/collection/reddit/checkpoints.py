"""Finished parts of a collection. They hold texts, so they are files that can be erased whole."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from tercet.core.files import replacing, write_text

if TYPE_CHECKING:
    from tercet.study.folder import Study


class Checkpoints:
    """JSON values by name, in the study's ``checkpoints/`` folder."""

    def __init__(self, study: "Study") -> None:
        self.folder = study.path / "checkpoints"

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def load(self, name: str) -> Any:
        """Return what was saved, or None if it is absent or unreadable."""
        try:
            return orjson.loads(self._path(name).read_bytes())
        except (FileNotFoundError, orjson.JSONDecodeError):
            return None

    def save(self, name: str, value: object) -> None:
        if not (self.folder / ".gitignore").exists():
            write_text(self.folder / ".gitignore", "*\n")
        with replacing(self._path(name), private=True) as scratch:
            scratch.write_bytes(orjson.dumps(value))

    def discard(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)
