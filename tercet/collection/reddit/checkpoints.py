"""Finished parts of a collection, and the hashes that keep withdrawn texts out of them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson

from tercet.collection.reddit.sample import Copy, repost_key
from tercet.collection.reddit.terms import words_of
from tercet.core.files import replacing, write_text
from tercet.core.text import digest, item_id
from tercet.study.folder import Study
from tercet.study.records.collections import read_barred
from tercet.study.records.items import read_texts


def post_hash(post: str) -> str:
    return digest(f"post {post}", 20)


def repost_hash(text: str) -> str:
    return digest(f"text {repost_key(words_of(text))}", 20)


class Barrier:
    """Stops reposts of withdrawn texts, and all else from their posts that is not yet an item."""

    def __init__(self, study: Study) -> None:
        with study.store.reading():
            self._hashes = read_barred(study)
            withdrawn = {item for items in self._hashes.values() for item in items}
            texts = read_texts(study) if withdrawn else {}
        self._texts = {item_id(text) for key, text in texts.items() if key not in withdrawn}

    def stops(self, copy: Copy) -> bool:
        if not self._hashes:
            return False
        barred = post_hash(copy.post) in self._hashes or repost_hash(copy.text) in self._hashes
        return not copy.text or (barred and item_id(copy.text) not in self._texts)

    def stops_post(self, post: str) -> bool:
        return post_hash(post) in self._hashes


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
        """Save what `Pipeline.saved` returned, with any further keys, or the contexts in a dump."""
        if not (self.folder / ".gitignore").exists():
            write_text(self.folder / ".gitignore", "*\n")
        self._write(name, _blanked(saved, Barrier(self._study)) if "sample" in saved else saved)

    def discard(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def erase_withdrawn(self) -> list[Path]:
        """Blank withdrawn texts in samples, remove the other files, and return all that changed.

        Those hold contexts, which are quick to find again, or were left by a killed command.
        """
        barrier, changed = Barrier(self._study), []
        for path in sorted(self.folder.glob("*.json")):
            saved = self.load(path.stem)
            if saved is None or "sample" not in saved or path.name.startswith("."):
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
        [lot, seen, [blanked(Copy(*copy)) for copy in copies]]
        for lot, seen, copies in saved["sample"]
    ]
    return {**saved, "sample": sample}
