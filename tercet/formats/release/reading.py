"""The one reader of a release's folder. It also checks the files against their checksums."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tercet.core.errors import InputError
from tercet.core.files import StrPath
from tercet.core.items import write_fields
from tercet.core.kinds import encode_choices
from tercet.core.scheme import Scheme, load_scheme
from tercet.formats.release.kinds import GOLD_COLUMNS, LabelColumn
from tercet.formats.release.layout import (
    CARD,
    CHECKSUMS,
    MANIFEST,
    RELEASED_CARD,
    SCHEME,
    SPLITS,
    file_checksum,
    json_lines_file,
    record_file,
    split_file,
)
from tercet.formats.release.manifest import Manifest, read_manifest
from tercet.formats.release.tables import RECORD_COLUMNS, record_table
from tercet.formats.tables.class_labels import with_label_names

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
    """`rows` is indexed by id, and has ``split``, stored answers, and any context and details."""

    path: Path
    manifest: Manifest
    scheme: Scheme
    rows: pd.DataFrame

    def record(self, name: str) -> pd.DataFrame:
        return read_record(self.path, name)

    def json_lines(self, split: str) -> Iterator[object]:
        with (self.path / json_lines_file(split)).open("rb") as lines:
            yield from map(orjson.loads, lines)


def open_release(release: StrPath) -> Opened:
    path = Path(release)
    manifest, scheme = read_manifest(path), load_scheme(path / SCHEME)
    parts = []
    with _reading(path):
        for split in (one for one in SPLITS if (path / split_file(one)).is_file()):
            table = read_stored(path, split_file(split))
            part = table.to_pandas().assign(split=split, **_fields(table))
            for target in scheme.targets:
                labels = _answers(table, target.name, target.labels, GOLD_COLUMNS[target.kind])
                part[target.name] = pd.Series(labels, dtype=object)
            parts.append(part)
        return Opened(path, manifest, scheme, pd.concat(parts).set_index("id").sort_index())


def read_stored(release: Path, name: str, columns: list[str] | None = None) -> pa.Table:
    """Read one of a release's Parquet files as it is stored."""
    with _reading(release):
        return pq.read_table(release / name, columns=columns)


def read_record(release: Path, name: str) -> pd.DataFrame:
    """Read one of a release's other tables, with its ``id`` as ``item``."""
    if (release / record_file(name)).is_file():
        table = read_stored(release, record_file(name))
    else:
        table = record_table(name, pd.DataFrame(columns=list(RECORD_COLUMNS[name])))
    table = table.select([column for column in table.column_names if column != "spans"])
    frame = table.to_pandas(strings_to_categorical=name == "votes")
    return (frame if name == "votes" else frame.astype(object)).rename(columns={"id": "item"})


def read_split_as_text(file: Path) -> pd.DataFrame:
    """Read a split's file as text, with labels by the names that the file itself gives them."""
    with _reading(file):
        table, numbered = with_label_names(pq.read_table(file), file)
        cells, fields = {}, _fields(table)
        # The kinds with no numbers for their labels are known by their types.
        by_type = {one.parquet_type: one for one in GOLD_COLUMNS.values() if not one.numbers_labels}
        for name in dict.fromkeys(("id", "text", *table.schema.names)):
            own = next((one for t, one in by_type.items() if t.equals(table[name].type)), None)
            if name in numbered:
                named = table[name].to_pylist()
                values = [encode_choices(one) if isinstance(one, list) else one for one in named]
            elif own:
                values = _answers(table, name, (), own)
            else:
                values = fields[name] if name in fields else table[name].to_pylist()
            cells[name] = ["" if value is None else str(value) for value in values]
        return pd.DataFrame(cells, dtype=str)


def check_data_checksum(release: Path, checksum: str) -> None:
    """Refuse splits that are not those which the manifest lists, if there is a manifest."""
    if (release / MANIFEST).is_file() and read_manifest(release).data_checksum != checksum:
        raise InputError(
            "The data of this release does not match its manifest.",
            "Run `tercet verify` to see what changed, and restore the release from a copy.",
            path=release,
        )


def _answers(
    table: pa.Table, name: str, labels: Sequence[str], column: LabelColumn
) -> list[str | None]:
    names, cells = dict(enumerate(labels)), table[name].to_pylist()
    texts = [None] * len(cells) if column.numbers_labels else table["text"].to_pylist()
    pairs = zip(cells, texts, strict=True)
    return [None if cell is None else column.answer(cell, names, text) for cell, text in pairs]


def _fields(table: pa.Table) -> dict[str, Any]:
    """Return the context and the details, where a split has them, as frames hold them."""
    return {
        column.name: [
            write_fields({name: text or "" for name, text in (cell or {}).items()})
            for cell in table[column.name].to_pylist()
        ]
        for column in table.schema
        if pa.types.is_struct(column.type)
    }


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
