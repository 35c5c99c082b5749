"""What the readers of published data sets share, such as splits for those that have none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from tercet.core.duplicates import clusters
from tercet.core.errors import InputError, listing
from tercet.core.text import digest, item_id, label_key, letters_key
from tercet.formats.labelled import Labelled
from tercet.formats.labelled.columns import Task
from tercet.formats.labelled.files import split_named, table_files
from tercet.formats.release.layout import data_checksum
from tercet.formats.tables import Table, read_table

NO_YES = ("no", "yes")
ZERO_ONE = {"0": "no", "1": "yes"}


@dataclass
class Candidate:
    """A file or a folder that may hold a published data set. Each table is read once."""

    path: Path
    _tables: dict[Path, Table | None] = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        return table_files(self.path) if self.path.is_dir() else [self.path]

    def table(self, file: Path, *columns: str) -> Table | None:
        """Return the file's table if it has all these columns."""
        if file not in self._tables:
            try:
                self._tables[file] = read_table(file)
            except InputError:  # the reader of labelled files reports it, if it matters
                self._tables[file] = None
        table = self._tables[file]
        return table if table and all(map(table.find, columns)) else None

    def tables(self, *columns: str) -> list[Table]:
        return [table for file in self.files if (table := self.table(file, *columns))]

    def one_table(self, *columns: str, unless: str | None = None) -> Table | None:
        """Return the only table that has all these columns, and lacks the column `unless`.

        A file that is named after a split is a curator's own, and is passed over.
        """
        whole = (self.table(file, *columns) for file in self.files if not split_named(file.stem))
        tables = [table for table in whole if table and not (unless and table.find(unless))]
        if len(tables) > 1:
            raise InputError(
                f"Several files could be the data set: {listing(t.path.name for t in tables)}.",
                "Name one of them.",
                path=self.path,
            )
        return tables[0] if tables else None

    def train_table(self, *columns: str) -> Table | None:
        """Return the folder's training table if it has all these columns."""
        files = [file for file in self.files if split_named(file.stem) == "train"]
        return self.table(files[0], *columns) if files and self.path.is_dir() else None


def mapped(table: Table, column: str, labels: Mapping[str, str | None]) -> "pd.Series[str]":
    """Turn a column into Tercet's labels. A blank, and what maps to None, is no label."""
    keys = table.frame[table.column(column)].map(label_key)
    # The Hub's copies name the published numbers. A name that is not Tercet's goes by its number.
    names = map(label_key, table.numbered.get(table.column(column), ()))
    known = {**{label: label for label in labels.values() if label}, **labels}
    for number, name in enumerate(names):
        if (key := name if name in known else str(number)) in known:
            labels = {**labels, name: known[key]}
    if (unknown := ~keys.isin([*labels, ""])).any():
        raise table.error(
            f"The column {column!r} holds {listing(keys[unknown].unique())}.",
            f"As published it holds only {listing(labels)}. Download the file again.",
            row=int(unknown.idxmax()),
        )
    return keys.map(labels)


def published_set(
    name: str,
    candidate: Candidate,
    files: Sequence[Path] | str,
    rows: pd.DataFrame,
    tasks: Sequence[Task],
    note: str | None = None,
) -> Labelled:
    """Gather what a reader found. The first task is the usual one.

    Args:
        files: those that were read, or a checksum of their content.
        rows: ``text``, ``split``, a column for each task, and maybe ``group``, ``category`` and
            ``source``.
    """
    rows = rows.reset_index(drop=True)
    rows["id"] = rows["text"].map(item_id)
    unless_given = {"group": rows["id"], "category": "", "source": ""}
    rows = rows.assign(
        **{column: rows.get(column, usual) for column, usual in unless_given.items()}
    )
    labels = rows[[task.name for task in tasks]].astype(object)
    return Labelled(
        path=candidate.path,
        rows=rows[["id", "text", "split", *unless_given]],
        raw=labels.fillna(""),
        labels=labels,
        others=rows[[]],
        tasks={task.name: task for task in tasks},
        scheme=None,
        checksum=files if isinstance(files, str) else data_checksum(files),
        notes=[note] if note else [],
        published_as=name,
    )


def places_by_group(rows: pd.DataFrame) -> "pd.Series[float]":
    """Lay the groups out from 0 to 1. Neither the order of the rows nor any seed changes it."""
    sizes = rows["group"].value_counts().sort_index(key=lambda groups: groups.map(digest))
    return rows["group"].map((sizes.cumsum() - sizes) / len(rows))


def split_by_group(rows: pd.DataFrame, *, validation: float, test: float) -> "pd.Series[str]":
    """Give each ``group`` one split."""
    places = places_by_group(rows)
    splits = pd.Series("train", index=rows.index)
    return splits.mask(places < test + validation, "validation").mask(places < test, "test")


def with_repeats_joined(rows: pd.DataFrame) -> pd.DataFrame:
    """Merge the groups that share a text by their letters, so that it cannot be in two splits."""
    keys = rows["text"].map(letters_key)
    groups = rows.get("group", keys)
    texts, owners = pd.factorize(keys)[0], pd.factorize(groups)[0] + len(rows)
    parts = clusters(2 * len(rows), texts, owners)
    names = pd.DataFrame({"part": parts[texts], "group": groups}).sort_values("group")
    first = names.drop_duplicates("part").set_index("part")["group"]
    return rows.assign(group=first[parts[texts]].to_numpy())


def split_as_pujari(rows: pd.DataFrame) -> pd.DataFrame:
    """Split 70/15/15 as Pujari et al. do, but by group where they go by row."""
    rows = with_repeats_joined(rows)
    return rows.assign(split=split_by_group(rows, validation=0.15, test=0.15))
