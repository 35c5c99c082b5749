"""Decides which columns of labelled files hold labels, and how the labels are spelt."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.kinds import KINDS, SINGLE, QuestionKind
from tercet.core.scheme import Kind, Scheme, built_in_schemes, load_scheme
from tercet.core.text import label_key, name_key, normalise
from tercet.formats.tables.header import is_unnamed

MOST_LABELS = 50
LONGEST_LABEL = 80
_NEVER_LABELS = (
    *("id", "uid", "item", "index", "licence", "license", "annotator", "round", "group"),
    *("sourcetarget", "sourcecategory"),
)
# A release says in NAME_status, NAME_votes and NAME_soft how the label NAME was reached.
_BOOKKEEPING = ("status", "votes", "soft")


@dataclass(frozen=True)
class Task:
    """A question or a rule, as something to predict."""

    name: str
    labels: tuple[str, ...]
    kind: Kind = SINGLE.name

    @property
    def behaviour(self) -> QuestionKind:
        """The object behind the name in `kind`."""
        return KINDS[self.kind]


def recognise_scheme(cells: pd.DataFrame) -> Scheme | None:
    """Return the built-in scheme that has two of these columns and nearly all their values."""
    for scheme in map(load_scheme, built_in_schemes()):
        shares = []
        for column in cells:
            if target := scheme.find(column):
                counts = cells[column][cells[column].str.strip() != ""].value_counts()
                known = sum(n for cell, n in counts.items() if target.canonical(str(cell)))
                shares.append(known / counts.sum() if len(counts) else 1.0)
        if len(shares) >= 2 and min(shares) >= 0.9:
            return scheme
    return None


def refuse_bookkeeping(
    cells: pd.DataFrame, named: Sequence[str], scheme: Scheme | None, path: Path, *, release: bool
) -> None:
    """Refuse a named task that holds no labels. In a release, only the scheme's columns do."""
    about, wanted = _bookkeeping(cells), set(map(name_key, named))
    for column in cells:
        if name_key(column) not in wanted or (scheme and scheme.find(column)):
            continue
        if release and scheme:
            raise InputError(
                f"{column!r} is bookkeeping, and no label of this release.",
                f"Give --task one of {listing(one.name for one in scheme.targets)}.",
                path=path,
            )
        if column in about:
            raise InputError(
                f"{column!r} is bookkeeping: it says how {about[column]!r} was reached.",
                f"Give --task {about[column]}. If it does hold labels, rename the column.",
                path=path,
            )


def _bookkeeping(cells: pd.DataFrame) -> dict[str, str]:
    """Map each column that says how a label was reached to the column of that label."""
    owners = {name_key(column) + ending: column for column in cells for ending in _BOOKKEEPING}
    return {column: owners[name_key(column)] for column in cells if name_key(column) in owners}


def find_tasks(
    cells: pd.DataFrame, scheme: Scheme | None, named: Sequence[str], path: Path
) -> dict[str, Task]:
    """Return the task in each label column. Columns in `named` are label columns in any case."""
    found: dict[str, Task] = {}
    for target in scheme.targets if scheme else ():
        columns = [column for column in cells if scheme and scheme.find(column) is target]
        if len(columns) > 1:
            raise InputError(
                f"The columns {listing(columns)} all hold {target.name!r}.",
                "Give it one column, with the same name in every file.",
                path=path,
            )
        if columns:
            found[columns[0]] = Task(target.name, target.labels, target.kind)
    if scheme and not found:
        raise InputError(
            f"No column holds a question of the scheme {scheme.name!r}.",
            f"It has {listing(t.name for t in scheme.targets)}, and the files have "
            f"{listing(cells) or 'only the text'}. Rename the columns, or name another scheme.",
            path=path,
        )
    wanted = {name_key(name) for name in named}
    for column in cells.columns.drop(list(_bookkeeping(cells))):
        is_named = name_key(column) in wanted
        if column not in found and (is_named or scheme is None):
            labels = _labels_in(cells[column])
            if is_named or _looks_like_labels(cells[column], labels):
                found[column] = Task(normalise(column).lower(), labels)
    return found


def _labels_in(column: "pd.Series[str]") -> tuple[str, ...]:
    """Return the labels in a column, each in its commonest spelling."""
    spellings: dict[str, str] = {}
    for cell in map(str, column.value_counts().index):
        key = label_key(cell)
        spellings.setdefault(key, key if key.lstrip("+-").isdecimal() else normalise(cell))
    spellings.pop("", None)
    return tuple(spellings[key] for key in sorted(spellings, key=_numbers_first))


def _numbers_first(key: str) -> tuple[bool, int, str]:
    return (False, len(key), key) if key.isdecimal() else (True, 0, key)


def _looks_like_labels(column: "pd.Series[str]", labels: Sequence[str]) -> bool:
    most = min(MOST_LABELS, max(2, int((column != "").sum()) // 2))
    return (
        0 < len(labels) <= most
        and max(map(len, labels)) <= LONGEST_LABEL
        and name_key(str(column.name)) not in _NEVER_LABELS
        and not is_unnamed(str(column.name))
    )


def spell_labels(column: "pd.Series[str]", task: Task, scheme: Scheme | None) -> "pd.Series[str]":
    """Return a column's labels in the task's spelling, missing where there is none."""
    target = scheme.find(task.name) if scheme else None
    by_key = {label_key(label): label for label in task.labels}
    spelt = {
        cell: target.canonical(cell) if target else by_key.get(label_key(cell))
        for cell in column.unique()
        if cell.strip()
    }
    return column.map(spelt)
