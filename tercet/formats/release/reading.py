"""Reads a release back from its folder, and checks its files against their checksums."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tercet.core.errors import InputError
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme, load_scheme
from tercet.formats.labelled.split_files import file_checksum
from tercet.formats.release.layout import CARD, CHECKSUMS, MANIFEST, RELEASED_CARD, SCHEME
from tercet.formats.release.manifest import Manifest, read_manifest
from tercet.formats.release.tables import read_record, read_rows

# What file managers, git and the Hub's client leave in a folder.
_LITTER = frozenset(
    {".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".gitattributes", ".cache", RELEASED_CARD}
)


def files_in(folder: Path) -> list[str]:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(name.as_posix() for name in names if _LITTER.isdisjoint(name.parts))


def _listing(checksums: Mapping[str, str]) -> bytes:
    return "".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums)).encode()


def seal(folder: Path, manifest: Manifest) -> Manifest:
    """Write the manifest with every file's checksum, and ``SHA256SUMS``, which covers it too."""
    files = {name: file_checksum(folder / name) for name in files_in(folder)}
    sealed = manifest.model_copy(update={"files": files})
    text = (sealed.model_dump_json(indent=2) + "\n").encode()
    (folder / MANIFEST).write_bytes(text)
    (folder / CHECKSUMS).write_bytes(
        _listing({**files, MANIFEST: hashlib.sha256(text).hexdigest()})
    )
    return sealed


def altered_files(folder: Path) -> list[str]:
    """Return a sentence for each file that is changed, missing or added."""
    present = {name: folder / name for name in files_in(folder)}
    if (folder / RELEASED_CARD).is_file():
        present[CARD] = folder / RELEASED_CARD
    if missing := [name for name in (MANIFEST, CHECKSUMS) if name not in present]:
        return [f"{name} is missing." for name in missing]
    listed = present.pop(CHECKSUMS).read_bytes()
    own = file_checksum(present.pop(MANIFEST))
    # The manifest is not parsed unless it is whole: a changed byte can make it say anything.
    if _listing({MANIFEST: own}) not in listed:
        return [f"{MANIFEST} does not match {CHECKSUMS}: one of them has been changed."]
    expected = read_manifest(folder).files
    problems = [f"{name} is missing." for name in expected if name not in present]
    for name, path in present.items():
        if name not in expected:
            problems.append(f"{name} is not part of the release.")
        elif file_checksum(path) != expected[name]:
            problems.append(f"{name} has been changed.")
    if listed != _listing({**expected, MANIFEST: own}):
        problems.append(f"{CHECKSUMS} has been changed.")
    return problems


@dataclass(frozen=True)
class Opened:
    """`rows` is indexed by id, and has ``split`` and the labels as names."""

    path: Path
    manifest: Manifest
    scheme: Scheme
    rows: pd.DataFrame

    def record(self, name: str) -> pd.DataFrame:
        with _reading(self.path):
            return read_record(self.path, name)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise InputError(
            "The release's tables cannot be read.",
            "`tercet verify` names the damaged files. Restore them from a copy.",
            path=path,
        ) from error


def open_release(release: StrPath) -> Opened:
    path = Path(release)
    manifest, scheme = read_manifest(path), load_scheme(path / SCHEME)
    with _reading(path):
        return Opened(path, manifest, scheme, read_rows(path, scheme))
