"""Tells annotators' columns by the labels that they share, where their names do not say."""

from collections.abc import Sequence

import numpy as np

from tercet.annotation.readers import names
from tercet.annotation.readers.codes import stacked
from tercet.annotation.readers.layout import Layout
from tercet.annotation.readers.part import Part, Request
from tercet.annotation.readers.spelling import answer_key
from tercet.annotation.readers.wide_names import (
    ONLY_QUESTION,
    Slot,
    is_person,
)
from tercet.annotation.readers.wide_rows import read_slots
from tercet.core.errors import InputError, listing
from tercet.core.tables import Table
from tercet.core.tables.header import is_unnamed
from tercet.core.text import name_key

_MOST_LABELS = 120
_ENOUGH_DISPUTES = 25


def read_by_content(table: Table, request: Request) -> Part | None:
    """Read columns that bear people's names, such as Ana and Ben, by the labels they share."""
    given, scheme = request.columns, request.scheme
    if given.labels or given.by or table.find("split") or names.is_split(table.path.stem):
        return None
    layout = Layout(table, request)
    layout.find_item(one_row_each=True)
    unmarked = unmarked_columns(layout)
    columns = max(
        (sharing_labels(layout, unmarked, [one]) for one in unmarked[:20]), key=len, default=[]
    )
    if all(len(column) == 1 for column in unmarked):
        columns = unmarked  # A, B, C
    if len(columns) < 2 or not all(
        is_person(c) and not (scheme and scheme.find(c)) for c in columns
    ):
        return None
    _stop_if_doubtful(layout, columns, unmarked)
    layout.warnings.append(
        f"{listing(columns)} are taken as annotators because they hold the same labels. If they "
        "are not all people, name those that are with --annotators."
    )
    return read_slots(layout, [Slot(column, column, ONLY_QUESTION) for column in columns])


def _stop_if_doubtful(layout: Layout, columns: list[str], unmarked: list[str]) -> None:
    namesakes = [column for column in layout.free if name_key(column) in names.MODELS_OR_PEOPLE]
    if doubtful := sharing_labels(layout, namesakes, columns):
        cause = f"{listing(doubtful)} could be a person or a model."
    elif doubtful := sharing_labels(layout, _beside(layout, columns), columns):
        cause = f"{listing(doubtful)} has the annotators' labels, and may or may not be one."
    elif doubtful := _neighbours(layout, columns, unmarked):
        cause = f"{listing(columns)} look like annotators, and {doubtful[0]!r} has other labels."
    elif echo := _majority_column(layout, columns):
        cause = f"{echo!r} always sides with the majority: it may be gold."
    elif unnamed := [column for column in columns if is_unnamed(column)]:
        cause = f"{listing(unnamed)} holds labels and has no header."
    elif any(answer_key(column) in layout.labels(column) for column in columns):
        cause = "The first row holds labels, so the table seems to have no header."
        raise layout.table.error(cause, "Add a first row that names the item and the annotators.")
    else:
        return
    raise which_annotators(layout, cause, [*columns, *doubtful])


def which_annotators(layout: Layout, cause: str, columns: Sequence[str]) -> InputError:
    every = ",".join(dict.fromkeys(columns))
    return layout.ambiguous(cause, f'--annotators "{every}", less any that is no annotator')


def holds_labels(layout: Layout, column: str) -> bool:
    values = layout.cells(column).categories
    return len(values) <= _MOST_LABELS or values[0].startswith("[")


def unmarked_columns(layout: Layout) -> list[str]:
    """Return the free columns that could hold one more annotator's labels."""
    rows = len(layout.table.frame)
    return [
        column
        for position, column in enumerate(layout.table.frame.columns)
        if column not in layout.taken and layout.distinct(column) and holds_labels(layout, column)
        if not (names.is_derived(column) or names.is_aside(column) or names.is_answer(column))
        if not (
            position == 0 and layout.distinct(column) == rows and (rows > 3 or is_unnamed(column))
        )
    ]


def sharing_labels(layout: Layout, columns: Sequence[str], known: Sequence[str]) -> list[str]:
    """Return the columns whose cells are mostly labels of the known columns, or of one another."""
    labels = {label for column in known for label in layout.labels(column)}
    found: set[str] = set()
    for _ in range(3):
        for column in [column for column in columns if column not in found]:
            own = layout.labels(column)
            if (
                2 * len(own & labels) >= min(len(own), len(labels)) > 0
                and len(own) < 4 * len(labels) + 4
            ):
                found.add(column)
                labels |= own
    return [column for column in columns if column in found]


def _beside(layout: Layout, columns: Sequence[str]) -> list[str]:
    """Find columns next to the annotators' that only their names keep out, such as Lang."""
    order = list(layout.table.frame.columns)
    span = order[max(order.index(columns[0]) - 1, 0) : order.index(columns[-1]) + 2]
    return [c for c in span if c in layout.free and c not in columns and names.may_be_asked(c)]


def named_alike(layout: Layout, columns: Sequence[str]) -> list[str]:
    """Find columns with the annotators' labels and their pattern of names, whatever the rest of
    the name seems to mean: label_mohammed beside label_ana and label_ben."""
    parts = [set(names.words(column)) for column in columns]
    stem = {w for w in set().union(*parts) if sum(w in one for one in parts) > 1}
    stem = {word for word in stem if not word.isdigit()}
    # A bare "label" is gold beside label_1 and label_2, and the first person beside label2, label3.
    first_is_bare = all("1" not in one for one in parts) and any("2" in one for one in parts)
    alike = [
        column
        for column in layout.free
        if not stem.isdisjoint(own := set(names.words(column))) and (own - stem or first_is_bare)
        if not names.is_surely_derived(column)
        if not names.is_aside(column) or names.may_be_asked(column)
        if layout.distinct(column) and holds_labels(layout, column)
    ]
    return sharing_labels(layout, alike, columns)


def _neighbours(layout: Layout, columns: Sequence[str], unmarked: Sequence[str]) -> list[str]:
    """Find columns beside the annotators' that could be more of them, with labels of their own."""
    order = list(layout.table.frame.columns)
    span = order[max(order.index(columns[0]) - 1, 0) : order.index(columns[-1]) + 2]
    most = max(map(layout.distinct, columns)) + 1
    attributes = layout.named(*(name for usual in names.ATTRIBUTES.values() for name in usual))
    rivals = [
        c for c in span if c in unmarked and c not in (*columns, *attributes) and is_person(c)
    ]
    return [c for c in rivals if 1 < layout.distinct(c) <= most and not layout.is_unique(c)]


def _majority_column(layout: Layout, columns: Sequence[str]) -> str | None:
    if not 3 < len(columns) <= 30:
        return None
    votes = stacked([layout.cells(column) for column in columns]).codes.reshape(len(columns), -1)
    voters = (votes >= 0).sum(axis=0) - 1
    for column, own in zip(columns, votes, strict=True):
        backers = (votes == own).sum(axis=0) - 1
        disputed = (own >= 0) & (backers < voters)
        rivals = np.max(
            [(votes == label).sum(axis=0) * (own != label) for label in range(votes.max() + 1)],
            axis=0,
        )
        if disputed.sum() >= _ENOUGH_DISPUTES and (backers >= rivals)[own >= 0].all():
            return column
    return None
