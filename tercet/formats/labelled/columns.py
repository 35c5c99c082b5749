"""Decides which columns of labelled files hold labels, and how the labels are spelt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.kinds import KINDS, SINGLE, QuestionKind
from tercet.core.scheme import Kind, Scheme, built_in_schemes, load_scheme
from tercet.core.text import label_key, name_key, normalise
from tercet.formats.tables import Table
from tercet.formats.tables.header import is_unnamed

MOST_LABELS = 50
LONGEST_LABEL = 80
_NEVER_LABELS = (
    *("id", "uid", "item", "index", "licence", "license", "annotator", "round", "group"),
    *("sourcetarget", "sourcecategory"),
)
# A release says in NAME_status, NAME_votes and NAME_soft how the label NAME was reached.
_BOOKKEEPING = ("status", "votes", "soft")
_ONLY_QUESTION = ("label", "gold", "gold_label", "label_gold")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+")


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
            if (target := scheme.find(column)) and KINDS[target.kind].is_choice:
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


def scheme_columns(
    table: Table, scheme: Scheme, named: Sequence[str] = (), question: str | None = None
) -> dict[str, str]:
    """Return the question or rule that each label column holds.

    Args:
        named: the only columns to read.
        question: what a lone column of labels answers, if the scheme asks more than one thing.
    """
    named = [table.column(name) for name in named]
    found = {c: target.name for c in named or table.frame if (target := scheme.find(c))}
    only = question or (scheme.questions[0].name if len(scheme.questions) == 1 else None)
    unnamed = [] if table.has_header else list(table.frame.columns)
    lone = named or list(filter(None, [table.find(*_ONLY_QUESTION)])) or unnamed
    if only and len(lone) == 1 and not found:
        return {lone[0]: (scheme.find(only) or scheme.question(only)).name}
    for column in set(named) - set(found):
        scheme.question(column)
    for name in found.values():
        if len(columns := [column for column in found if found[column] == name]) > 1:
            raise table.error(
                f"The columns {listing(columns)} all hold {name!r}.",
                "Give it one column, with the same name in every file.",
            )
    return found


def find_tasks(table: Table, scheme: Scheme | None, named: Sequence[str]) -> dict[str, Task]:
    """Return the task in each label column. Columns in `named` are label columns in any case."""
    cells, found = table.frame, {}
    if scheme:
        columns = {name: column for column, name in scheme_columns(table, scheme).items()}
        for target in (one for one in scheme.targets if one.name in columns):
            found[columns[target.name]] = Task(target.name, target.labels, target.kind)
        if not found:
            raise table.error(
                f"No column holds a question of the scheme {scheme.name!r}.",
                f"It has {listing(t.name for t in scheme.targets)}, and the files have "
                f"{listing(cells) or 'only the text'}. Rename the columns, or name another scheme.",
            )
    wanted = {name_key(name) for name in named}
    for column in cells.columns.drop([*_bookkeeping(cells), *found], errors="ignore"):
        is_named = name_key(column) in wanted
        if not is_named and (scheme or (table.has_header and is_unnamed(column))):
            continue
        labels = _labels_in(cells[column])
        if is_named and _are_scores(labels):
            raise table.error(
                f"The column {column!r} holds scores such as {listing(labels, 3)}, and each would "
                "be taken for a class of its own.",
                "Turn them into labels. If they are steps on a scale, list them in a scheme, and "
                "give that with --scheme.",
            )
        if is_named or not _why_no_labels(cells[column], labels):
            found[column] = Task(normalise(column).lower(), labels)
    return found


def passed_over_columns(others: pd.DataFrame, scheme: Scheme | None) -> list[str]:
    """Name the columns that are not read as labels, apart from ids and other bookkeeping."""
    reasons = []
    for column in others:
        labels = _labels_in(others[column])
        if labels and name_key(column) not in _NEVER_LABELS and not is_unnamed(column):
            why = _why_no_labels(others[column], labels) or (scheme and "is not in the scheme")
            reasons += [f"{column!r}, which {why}"] if why else []
    return [f"Not read as labels: {'; '.join(reasons)}."] if reasons else []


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


def _are_scores(labels: Sequence[str]) -> bool:
    numbers = [label for label in labels if _FRACTION.fullmatch(label) or label.isdecimal()]
    return (
        len(labels) > 2
        and 2 * len(numbers) > len(labels)
        and any(map(_FRACTION.fullmatch, numbers))
    )


def _why_no_labels(column: "pd.Series[str]", labels: Sequence[str]) -> str | None:
    if not labels or name_key(str(column.name)) in _NEVER_LABELS:
        return "holds no labels"
    if _are_scores(labels):
        return "holds scores, and not classes"
    if len(labels) > min(MOST_LABELS, max(2, int((column != "").sum()) // 2)):
        return f"has {counted(len(labels), 'value')}"
    return "holds long texts" if max(map(len, labels)) > LONGEST_LABEL else None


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
