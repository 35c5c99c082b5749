"""Reads labelled data as it is: a release, or the files of a train/validation/test split."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.files import StrPath
from tercet.core.items import items_of
from tercet.core.scheme import Scheme, load_scheme
from tercet.core.text import digest, label_key, name_key
from tercet.formats.labelled.columns import (
    Task,
    find_tasks,
    passed_over_columns,
    recognise_scheme,
    refuse_bookkeeping,
    scheme_columns,
    spell_labels,
)
from tercet.formats.labelled.files import Data, DataFiles, open_files, split_files
from tercet.formats.labelled.spans import stored_spans
from tercet.formats.labelled.texts import (
    Rows,
    Texts,
    find_text,
    joined,
    refuse_lost_context,
    texts_of,
)
from tercet.formats.release.layout import SCHEME, data_checksum, is_release, release_around
from tercet.formats.tables import Table
from tercet.formats.tables.groups import NO_GROUPS, group_column
from tercet.formats.tables.reading import FRAME


@dataclass(frozen=True)
class Labelled:
    """Labelled rows with nothing dropped. The four frames share one index.

    Attributes:
        rows: ``split``, ``file``, ``row`` (its number in that file), ``id`` and ``text``, with
            ``context``, ``group`` and ``source`` where the files have them, and a ``category``
            for scores. The id is that of the text in its context.
        raw: one column per task, with the labels as written, and ``""`` for a blank.
        labels: the same in the scheme's spelling. A blank, and a label outside the scheme, are
            missing. Conditions are not applied.
        others: every other column.
        scheme: the one given, the release's own, or a built-in one that the columns match.
        checksum: of the data files. For a release it is the manifest's ``data_checksum``.
        notes: how the files were read.
        passed_over: sentences that name each file and column that was not read.
        group_column: the one that gave ``group``.
        published_as: the name of a published data set that a reader in `sources` knows. Its
            first task is the usual one, and its rows have no ``file`` and ``row``.
        numbered: a task's labels in the order of their numbers, where Parquet files give them.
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
    passed_over: list[str] = field(default_factory=list)
    numbered: dict[str, list[str]] = field(default_factory=dict)


def row_groups(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's group. Rows that share a context share one, and so do repeats."""
    groups = rows["group"].where(rows["group"] != "", rows["id"]) if "group" in rows else rows["id"]
    if "context" not in rows:
        return groups
    from tercet.core.duplicates import clusters  # reading votes must not wait for SciPy

    codes, names = pd.factorize(groups, sort=True)
    contexts = pd.factorize(np.array([one.context_key or None for one in items_of(rows)]))[0]
    shown = contexts >= 0
    merged = clusters(len(names) + len(rows), codes[shown], len(names) + contexts[shown])[codes]
    return pd.Series(names[pd.Series(codes).groupby(merged).transform("min")], rows.index)


def check_group_found(group: str | None, used: Collection[object]) -> None:
    """Refuse a ``--group`` that is none of the columns `used` for the groups of some data sets."""
    if group and name_key(group) not in (NO_GROUPS, *(name_key(str(c)) for c in used if c)):
        raise InputError(
            f"There is no column {group!r} to take groups from.",
            "Check its name, or leave out --group. Releases and published data sets that Tercet "
            "knows keep their own groups.",
        )


def read_labelled(
    data: Data,
    *,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    context: Sequence[str] = (),
    tasks: Sequence[str] = (),
    group: str | None = None,
    blanks: Sequence[str] = (),
) -> Labelled:
    """Read a release, a folder of train/val/test files, or a table with or without a split column.

    Args:
        data: its path, a frame, or several tables.
        scheme: names the label columns and their labels. Without one, a column counts as
            labels if it holds a few short values that repeat.
        text: the text column, where it cannot be detected.
        context: the columns that are shown with the text, or ``none``. A release has its own.
        tasks: columns that count as labels whatever they hold.
        group: the column that ties rows together if the files have it, or ``none``.
        blanks: values that mean no answer. Neither this nor `group` applies to a release.
    """
    path = Path(data) if isinstance(data, str | os.PathLike) else FRAME
    if path is not FRAME and not path.exists():
        raise InputError("There is no such file or folder.", "Check the name.", path=path)
    around = None if path is FRAME else release_around(path)
    if around and path.resolve() == around / "data":
        path = around
    release = path is not FRAME and is_release(path)
    if scheme is None and path is not FRAME and ((around or path) / SCHEME).is_file():
        scheme = (around or path) / SCHEME
    given = None if scheme is None else load_scheme(scheme)
    files, read = (
        _release_rows(path) if release else _table_rows(data, given, text, context, blanks)
    )
    rows, cells = read.rows.assign(split=_every_split(read)), read.cells.fillna("")
    if blanks and not release:
        cells = _without(cells, blanks)
    notes = [f"{table.path.name}: {note}" for table in files.tables for note in table.notes]
    loaded = given or recognise_scheme(cells)
    refuse_bookkeeping(cells, tasks, loaded, path, release=release)
    table = Table(cells, path, has_header=all(one.has_header for one in files.tables))
    named, in_scheme = set(map(name_key, tasks)), scheme_columns(table, loaded) if loaded else {}
    labelling = [c for c in cells if name_key(c) in named or c in in_scheme]
    grouping = table.find("group") if release else _group_column(table, group, labelling)
    if grouping:
        rows["group"] = cells.pop(grouping).str.strip()
        notes += [] if release else [f"The column {grouping!r} ties rows into groups."]
    if (source := table.find("source")) and source not in labelling:
        rows["source"] = cells.pop(source)
    if loaded and scheme is None:
        notes.append(f"The columns match the scheme {loaded.name!r}.")
    found = find_tasks(table, loaded, tasks)
    raw = pd.DataFrame({task.name: cells[c] for c, task in found.items()}, index=rows.index)
    for column, task in found.items():
        if loaded and task.behaviour.marks_text and not release:
            question = loaded.question(task.name)
            cells[column] = stored_spans(
                cells[column], rows["text"], question, loaded.wording, read.error
            )
    labels = {task.name: spell_labels(cells[c], task, loaded) for c, task in found.items()}
    spelt = pd.DataFrame(labels, index=rows.index, dtype=object)
    others = cells.drop(columns=list(found))
    if not release:
        refuse_lost_context(read, context, labelling)
        for task in found.values():
            if not loaded and (len(found) == 1 or name_key(task.name) in named):
                _refuse_two_spellings(read, spelt[task.name])
        files.passed_over += passed_over_columns(others, loaded) + read.lacking(found)
    return Labelled(
        path=path,
        rows=rows.assign(category=_categories(spelt, others)),
        raw=raw,
        labels=spelt,
        others=others,
        tasks={task.name: task for task in found.values()},
        scheme=loaded,
        checksum=_checksum(files),
        is_release=release,
        notes=notes,
        group_column=grouping,
        passed_over=files.passed_over,
        numbered=_numbered(files.tables, found, loaded),
    )


def _table_rows(
    data: Data,
    scheme: Scheme | None,
    text: str | None,
    context: Sequence[str],
    blanks: Sequence[str],
) -> tuple[DataFiles, Rows]:
    files = open_files(data, text, scheme=scheme)
    parts = [texts_of(one, find_text(one, text, context), context, blanks) for one in files.tables]
    return files, joined(parts)


def _release_rows(path: Path) -> tuple[DataFiles, Rows]:
    from tercet.formats.release.reading import read_split_as_text  # slow to import

    paths = [file for held in split_files(path / "data").values() for file in held]
    parts = []
    for file in paths:
        cells = read_split_as_text(file).rename(index=lambda number: number + 1)
        shown = ["context"] if "context" in cells else []
        # Its ids stand, even where the text is withheld.
        rows = cells[["id", "text", *shown]]
        parts.append(Texts(Table(cells.drop(columns="id"), file, unit="row"), rows, "text", shown))
    return DataFiles([part.table for part in parts], paths), joined(parts)


def _numbered(
    tables: Sequence[Table], tasks: dict[str, Task], scheme: Scheme | None
) -> dict[str, list[str]]:
    """Predictions are made for the test split, which comes last, so its numbers stand."""
    found = {}
    for table in tables:
        for column in table.numbered.keys() & tasks.keys():
            task, names = tasks[column], table.numbered[column]
            target = scheme.find(task.name) if scheme else None
            own = {label_key(label): label for label in task.labels}
            spelt = (target.spelled(one) if target else own.get(label_key(one)) for one in names)
            found[task.name] = [new or old for new, old in zip(spelt, names, strict=True)]
    return found


def _every_split(read: Rows) -> "pd.Series[str]":
    """Data with no splits is all train."""
    missing = read.rows["split"].isna()
    if missing.any() and not missing.all():
        mend = "Write train, validation or test in every row of a column called split."
        raise read.error("This row has no split, and others have one.", mend, int(missing.idxmax()))
    return read.rows["split"].fillna("train").astype(str)


def _refuse_two_spellings(read: Rows, labels: "pd.Series[str]") -> None:
    """``True`` and ``False`` in one file may be ``1`` and ``0`` in the next, or the reverse."""
    held = [one for _, one in labels.dropna().groupby(read.rows["split"], sort=False)]
    for first, other in combinations(held, 2):
        ours, theirs = sorted(first.unique()), sorted(other.unique())
        if len(ours) == len(theirs) > 1 and set(ours).isdisjoint(theirs):
            raise read.error(
                f"{labels.name!r} is {listing(theirs)} in this split, and {listing(ours)} in "
                f"{read.rows['split'][first.index[0]]}.",
                "Spell the labels alike, or give --scheme with the other spellings as `aliases`.",
                other.index[0],
            )


def _checksum(files: DataFiles) -> str:
    frames = [one.frame.to_csv(index=False) for one in files.tables if one.path is FRAME]
    checksum = data_checksum(files.paths)
    return digest("\n".join([checksum, *frames]), 64) if frames else checksum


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
