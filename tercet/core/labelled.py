"""Reads labelled data as it is: a release, or the files of a train/validation/test split."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.choices import encode_choices
from tercet.core.errors import InputError, listing
from tercet.core.files import StrPath
from tercet.core.label_columns import Task, find_tasks, recognise_scheme, spell_labels
from tercet.core.scheme import Scheme, load_scheme
from tercet.core.split_files import data_checksum, split_files, split_named, table_files
from tercet.core.tables import Table, read_table
from tercet.core.text import item_id, name_key

_CARRIED = ("group", "source")


@dataclass(frozen=True)
class Labelled:
    """Labelled rows with nothing dropped. The four frames share one index.

    Attributes:
        rows: ``split``, ``file``, ``row`` (its number in that file), ``id`` and ``text``, with
            ``group`` and ``source`` where the files have them.
        raw: one column per task, with the labels as written, and ``""`` for a blank.
        labels: the same in the scheme's spelling. A blank, and a label outside the scheme, are
            missing. Conditions are not applied.
        others: every other column.
        scheme: the one given, the release's own, or a built-in one that the columns match.
        checksum: of the data files. For a release it is the manifest's ``data_checksum``.
        notes: how the files were read.
    """

    path: Path
    rows: pd.DataFrame
    raw: pd.DataFrame
    labels: pd.DataFrame
    others: pd.DataFrame
    tasks: dict[str, Task]
    scheme: Scheme | None
    checksum: str
    is_release: bool
    notes: list[str]


def is_release(path: Path) -> bool:
    return (path / "scheme.toml").is_file() and any((path / "data").glob("*.parquet"))


def read_labelled(
    data: StrPath,
    *,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    tasks: Sequence[str] = (),
) -> Labelled:
    """Read a release, a folder of train/val/test files, or one file with a split column.

    Args:
        scheme: names the label columns and their labels. Without one, a column counts as
            labels if it holds a few short values that repeat.
        text: the text column, where it cannot be detected.
        tasks: columns that count as labels whatever they hold.
    """
    path = Path(data)
    if not path.exists():
        raise InputError("There is no such file or folder.", "Check the name.", path=path)
    release = is_release(path)
    if scheme is None and (path / "scheme.toml").is_file():
        scheme = path / "scheme.toml"
    files = _files_of(path)
    notes: list[str] = []
    parts = [
        _release_part(file, split) if release else _table_part(file, split, text, notes)
        for split, file in files
    ]
    rows = pd.concat([part[0] for part in parts], ignore_index=True)
    cells = _joined([part[1] for part in parts])
    for name in _CARRIED:
        if column := next((c for c in cells if name_key(c) == name and c not in tasks), None):
            rows[name] = cells.pop(column)
    loaded = load_scheme(scheme) if scheme is not None else recognise_scheme(cells)
    if loaded and scheme is None:
        notes.append(f"The columns match the scheme {loaded.name!r}.")
    found = find_tasks(cells, loaded, tasks, path)
    raw = pd.DataFrame({task.name: cells[c] for c, task in found.items()}, index=rows.index)
    labels = {task.name: spell_labels(cells[c], task, loaded) for c, task in found.items()}
    return Labelled(
        path=path,
        rows=rows,
        raw=raw,
        labels=pd.DataFrame(labels, index=rows.index, dtype=object),
        others=cells.drop(columns=list(found)),
        tasks={task.name: task for task in found.values()},
        scheme=loaded,
        checksum=data_checksum(file for _, file in files),
        is_release=release,
        notes=notes,
    )


def _files_of(path: Path) -> list[tuple[str | None, Path]]:
    """Pair each file with its split. A file on its own says itself what it holds."""
    tables = table_files(path) if path.is_dir() else [path]
    if len(tables) == 1 and not table_files(path / "data"):
        return [(None, tables[0])]
    return [(split, file) for split, held in split_files(path).items() for file in held]


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack the files' columns, whatever their order and the case of their headers."""
    spelling: dict[str, str] = {}
    renamed = []
    for frame in frames:
        names = [spelling.get(name_key(name), name) for name in frame]
        renamed.append(frame.set_axis(names, axis=1) if len(set(names)) == len(names) else frame)
        spelling = {name_key(name): name for name in frame} | spelling
    return pd.concat(renamed, ignore_index=True).fillna("")


def _table_part(
    file: Path, split: str | None, text: str | None, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = read_table(file)
    notes += [f"{file.name}: {note}" for note in table.notes]
    column = table.text_column(text)
    texts = table.frame[column]
    rows = {
        "split": split or _splits_in(table),
        "file": str(file),
        "row": table.frame.index,
        "id": [item_id(one) for one in texts.tolist()],
        "text": texts,
    }
    taken = [name for name in (column, table.find("split")) if name]
    return pd.DataFrame(rows, index=table.frame.index), table.frame.drop(columns=taken)


def _splits_in(table: Table) -> "pd.Series[str] | str":
    column = table.find("split")
    if column is None:
        return split_named(table.path.stem) or "train"
    cells = table.frame[column]
    splits = {cell: split_named(cell) for cell in cells.unique()}
    if unknown := [cell for cell, split in splits.items() if split is None]:
        raise table.error(
            f"The column {column!r} holds {listing(unknown)}, which names no split.",
            "Write train, validation or test in every row.",
            row=int(cells.isin(unknown).idxmax()),
        )
    return cells.map(splits)


def _release_part(file: Path, split: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.read_table(file)
        about = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        features = about.get("info", {}).get("features", {})
        cells = pd.DataFrame(
            {
                name: _named(table[name].to_pylist(), features.get(name, {}))
                for name in table.schema.names
            },
            dtype=str,
        )
        ids, texts = cells.pop("id"), cells.pop("text")
    except (pa.ArrowException, ValueError, LookupError) as error:
        raise InputError(
            "This file of the release is damaged.",
            "Restore it from a copy. `tercet verify` checks a release.",
            path=file,
        ) from error
    rows = {"split": split, "file": str(file), "row": cells.index + 1, "id": ids, "text": texts}
    return pd.DataFrame(rows, index=cells.index), cells


def _named(values: list[object], feature: dict[str, object]) -> list[str]:
    """Turn a column into text, with ClassLabel integers as their names."""
    inner = feature.get("feature", feature)
    listed = inner.get("names") if isinstance(inner, dict) else None
    if not listed:
        return ["" if value is None else str(value) for value in values]
    names: dict[object, str] = {None: "", -1: "", **dict(enumerate(listed))}
    return [
        encode_choices(names[one] for one in value) if isinstance(value, list) else names[value]
        for value in values
    ]
