"""Reads labelled data as it is: a release, or the files of a train/validation/test split."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme, load_scheme
from tercet.core.text import item_id, label_key, name_key
from tercet.formats.labelled.columns import (
    Task,
    find_tasks,
    recognise_scheme,
    refuse_bookkeeping,
    spell_labels,
)
from tercet.formats.labelled.files import split_files, split_named, table_files
from tercet.formats.release.layout import SCHEME, data_checksum, is_release
from tercet.formats.tables import Table, read_table
from tercet.formats.tables.groups import NO_GROUPS, group_column


@dataclass(frozen=True)
class Labelled:
    """Labelled rows with nothing dropped. The four frames share one index.

    Attributes:
        rows: ``split``, ``file``, ``row`` (its number in that file), ``id`` and ``text``, with
            ``group`` and ``source`` where the files have them, and a ``category`` for scores.
        raw: one column per task, with the labels as written, and ``""`` for a blank.
        labels: the same in the scheme's spelling. A blank, and a label outside the scheme, are
            missing. Conditions are not applied.
        others: every other column.
        scheme: the one given, the release's own, or a built-in one that the columns match.
        checksum: of the data files. For a release it is the manifest's ``data_checksum``.
        notes: how the files were read.
        group_column: the one that gave ``group``.
        published_as: the name of a published data set that a reader in `sources` knows. Its
            first task is the usual one, and its rows have no ``file`` and ``row``.
    """

    path: Path
    rows: pd.DataFrame
    raw: pd.DataFrame
    labels: pd.DataFrame
    others: pd.DataFrame
    tasks: dict[str, Task]
    scheme: Scheme | None
    checksum: str
    notes: list[str]
    is_release: bool = False
    group_column: str | None = None
    published_as: str | None = None


def row_groups(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's group. A row that has none is alone with its repeats."""
    return rows["group"].where(rows["group"] != "", rows["id"]) if "group" in rows else rows["id"]


def check_group_found(group: str | None, used: Collection[object]) -> None:
    """Refuse a ``--group`` that is none of the columns `used` for the groups of some data sets."""
    if group and name_key(group) not in (NO_GROUPS, *(name_key(str(c)) for c in used if c)):
        raise InputError(
            f"There is no column {group!r} to take groups from.",
            "Check its name, or leave out --group. Releases and published data sets that Tercet "
            "knows keep their own groups.",
        )


def read_labelled(
    data: StrPath,
    *,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    tasks: Sequence[str] = (),
    group: str | None = None,
    blanks: Sequence[str] = (),
) -> Labelled:
    """Read a release, a folder of train/val/test files, or one file with a split column.

    Args:
        scheme: names the label columns and their labels. Without one, a column counts as
            labels if it holds a few short values that repeat.
        text: the text column, where it cannot be detected.
        tasks: columns that count as labels whatever they hold.
        group: the column that ties rows together if the files have it, or ``none``.
        blanks: values that mean no answer. Neither this nor `group` applies to a release.
    """
    path = Path(data)
    if not path.exists():
        raise InputError("There is no such file or folder.", "Check the name.", path=path)
    release = is_release(path)
    if scheme is None and (path / SCHEME).is_file():
        scheme = path / SCHEME
    files = _files_of(path)
    notes: list[str] = []
    parts = [
        _release_part(file, split) if release else _table_part(file, split, text, notes)
        for split, file in files
    ]
    rows = pd.concat([part[0] for part in parts], ignore_index=True)
    cells = _joined([part[1] for part in parts])
    if blanks and not release:
        cells = _without(cells, blanks)
    loaded = load_scheme(scheme) if scheme is not None else recognise_scheme(cells)
    refuse_bookkeeping(cells, tasks, loaded, path, release=release)
    table, named = Table(cells, path), set(map(name_key, tasks))
    labelling = [c for c in cells if name_key(c) in named or (loaded and loaded.find(c))]
    grouping = table.find("group") if release else _group_column(table, group, labelling)
    if grouping:
        rows["group"] = cells.pop(grouping).str.strip()
        notes += [] if release else [f"The column {grouping!r} ties rows into groups."]
    if (source := table.find("source")) and source not in labelling:
        rows["source"] = cells.pop(source)
    if loaded and scheme is None:
        notes.append(f"The columns match the scheme {loaded.name!r}.")
    found = find_tasks(cells, loaded, tasks, path)
    raw = pd.DataFrame({task.name: cells[c] for c, task in found.items()}, index=rows.index)
    labels = {task.name: spell_labels(cells[c], task, loaded) for c, task in found.items()}
    spelt = pd.DataFrame(labels, index=rows.index, dtype=object)
    others = cells.drop(columns=list(found))
    return Labelled(
        path=path,
        rows=rows.assign(category=_categories(spelt, others)),
        raw=raw,
        labels=spelt,
        others=others,
        tasks={task.name: task for task in found.values()},
        scheme=loaded,
        checksum=data_checksum(file for _, file in files),
        is_release=release,
        notes=notes,
        group_column=grouping,
    )


def _categories(labels: pd.DataFrame, others: pd.DataFrame) -> "pd.Series[str] | str":
    """Break scores down by the category as written, or else by the one that the source gave."""
    for name in ("category", "sourcecategory"):
        for frame in (labels, others):
            for column in (one for one in frame if name_key(one) == name):
                if ((cells := frame[column].fillna("").astype(str)) != "").any():
                    return cells.replace("", "(none)")
    return ""


def _without(cells: pd.DataFrame, blanks: Sequence[str]) -> pd.DataFrame:
    keys = set(map(label_key, blanks))
    found = {c: [cell for cell in cells[c].unique() if label_key(cell) in keys] for c in cells}
    return cells.mask(cells.isin(found), "")


def _group_column(table: Table, given: str | None, taken: Collection[str]) -> str | None:
    """One ``--group`` serves all the data sets of a command, so this one may lack the column."""
    applies = given and (given.casefold() == NO_GROUPS or table.find(given))
    return group_column(table, given if applies else None, taken=taken)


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
    from tercet.formats.release.reading import read_split_as_text  # slow to import

    cells = read_split_as_text(file)
    ids, texts = cells.pop("id"), cells.pop("text")
    rows = {"split": split, "file": str(file), "row": cells.index + 1, "id": ids, "text": texts}
    return pd.DataFrame(rows, index=cells.index), cells
