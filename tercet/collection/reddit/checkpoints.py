"""Finished parts of a collection. They hold texts, so they are files and not part of the store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson

from tercet.collection.reddit.barred import Barrier
from tercet.collection.reddit.sample import Copy
from tercet.core.files import replacing, write_text
from tercet.study.folder import Study


class Checkpoints:
    """Saved pipelines by name, in the study's ``checkpoints/`` folder."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.folder = study.path / "checkpoints"

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def load(self, name: str) -> Any:
        """Return what was saved, or None if it is absent or unreadable."""
        try:
            return orjson.loads(self._path(name).read_bytes())
        except (FileNotFoundError, orjson.JSONDecodeError):
            return None

    def save(self, name: str, saved: Mapping[str, Any]) -> None:
        """Save what `Pipeline.saved` returned, with any further keys."""
        if not (self.folder / ".gitignore").exists():
            write_text(self.folder / ".gitignore", "*\n")
        self._write(name, _blanked(saved, Barrier(self._study)))

    def discard(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def erase_withdrawn(self) -> list[Path]:
        """Blank withdrawn texts, remove files that cannot be read, and return all that changed."""
        barrier, changed = Barrier(self._study), []
        for path in sorted(self.folder.glob("*.json")):
            saved = self.load(path.stem)
            if saved is None or path.name.startswith("."):  # left by a command that was killed
                path.unlink()
            elif (blanked := _blanked(saved, barrier)) != saved:
                self._write(path.stem, blanked)
            else:
                continue
            changed.append(path)
        return changed

    def _write(self, name: str, saved: Mapping[str, Any]) -> None:
        with replacing(self._path(name), private=True) as scratch:
            scratch.write_bytes(orjson.dumps(saved))


def _blanked(saved: Mapping[str, Any], barrier: Barrier) -> dict[str, Any]:
    """A withdrawn text keeps its place in the sample, so that no other text takes it."""

    def blanked(copy: Copy) -> list[object]:
        return list(copy._replace(text="") if barrier.stops(copy) else copy)

    sample = [
        [lot, seen, [blanked(Copy._make(copy)) for copy in copies]]
        for lot, seen, copies in saved["sample"]
    ]
    return {**saved, "sample": sample}
