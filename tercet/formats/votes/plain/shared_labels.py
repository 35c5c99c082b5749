"""Which columns hold the same labels, and whether they behave as annotators do."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from tercet.formats.tables.header import is_unnamed
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import above_chance, answer_key, is_number, renamed, stacked
from tercet.formats.votes.layout import Layout

Grid = NDArray[np.integer]  # a row for each column of the table, -1 for a blank

_MOST_LABELS = 120
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 5_000, 20
_ENOUGH_ROWS = 30
_ENOUGH_DISPUTES = 25
_ANSWERS_TO_ANYTHING = {"yes", "no", "y", "n", "true", "false", "t", "f", "x"}


def holds_labels(layout: Layout, column: str) -> bool:
    values = layout.cells(column).categories
    return len(values) <= _MOST_LABELS or values[0].startswith("[")


def unmarked_columns(layout: Layout) -> list[str]:
    """Return the free columns of labels whose names give them no other role."""
    rows = len(layout.table.frame)
    return [
        column
        for position, column in enumerate(layout.table.frame.columns)
        if column not in layout.taken and layout.distinct(column) and holds_labels(layout, column)
        if not (layout.request.is_derived(column) or names.is_aside(column))
        if not set(names.words(column)) <= names.ANSWERS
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


def largest_group(layout: Layout, columns: Sequence[str]) -> list[str]:
    """Return the most columns that share their labels."""
    groups = (sharing_labels(layout, columns, [one]) for one in columns[:_SAMPLE_COLUMNS])
    return max(groups, key=len, default=[])


def grid(layout: Layout, columns: Sequence[str]) -> Grid:
    """Code a sample of the rows, so that one label has one code in all the columns."""
    step = len(layout.table.frame) // _SAMPLE_ROWS + 1
    cells = stacked([layout.cells(column)[::step] for column in columns])
    cells = renamed(cells, [answer_key(label) for label in cells.categories])
    return np.asarray(cells.codes).reshape(len(columns), -1)


def agreement(votes: Grid) -> float:
    """Return a rough κ, with each row of the grid as one annotator."""
    return above_chance(np.tile(np.arange(votes.shape[1]), len(votes)), votes.ravel())


def unlike_annotators(layout: Layout, columns: Sequence[str]) -> str | None:
    """Say why columns of yes, no or numbers may each answer a question of their own."""
    labels = {label for column in columns for label in layout.labels(column)}
    if 2 * sum(is_number(one) or one in _ANSWERS_TO_ANYTHING for one in labels) <= len(labels):
        return None
    votes = grid(layout, columns)
    if all(map(is_number, labels)) and len(labels) > 1:
        totals = layout.numbers(columns).sum(axis=1)
        if len(totals) > 1 and len(set(totals)) == 1:
            return f"they add up to {totals[0]:g} in every row"
    kappa, rows = agreement(votes), votes.shape[1]
    if kappa < (0.1 if rows >= _ENOUGH_ROWS else -0.1 if rows >= 5 else -1):
        return "they agree no more than chance"
    pairs = list(combinations(votes[:_SAMPLE_COLUMNS], 2))
    if 2 * sum(_differ_one_way(*pair) for pair in pairs) > len(pairs):
        return "they use the labels at very different rates"
    return None


def _differ_one_way(one: Grid, other: Grid) -> bool:
    """Most of the disagreement comes from one column giving a label more often than the other."""
    differ = (one >= 0) & (other >= 0) & (one != other)
    size, disputes = max(one.max(), other.max()) + 1, differ.sum()
    gaps = np.bincount(one[differ], minlength=size) - np.bincount(other[differ], minlength=size)
    return bool(np.abs(gaps).sum() / 2 > max(0.6 * disputes, 3 * np.sqrt(disputes)))


def follows(layout: Layout, column: str, others: Sequence[str]) -> bool:
    """Say whether a column with labels of its own goes with the others', as Y goes with yes."""
    own, votes = grid(layout, [column])[0], grid(layout, others)
    own = np.broadcast_to(own, votes.shape)
    both = (own >= 0) & (votes >= 0)
    table = np.zeros((own.max() + 1, votes.max() + 1))
    np.add.at(table, (own[both], votes[both]), 1)
    by_chance = table.sum(axis=0).max()
    return bool(table.max(axis=1).sum() - by_chance > 0.3 * (table.sum() - by_chance))


def majority_column(layout: Layout, columns: Sequence[str]) -> str | None:
    """Find a column that sides with the majority of the others in every dispute."""
    if not 3 < len(columns) <= 30:
        return None
    votes = grid(layout, columns)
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
