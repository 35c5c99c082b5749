"""Tables with one column for each label, which holds its number of votes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from tercet.core.annotators import anonymous_name
from tercet.core.errors import listing
from tercet.formats.tables import Table, limits
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import answer_key, coded
from tercet.formats.votes.column_names import ONLY_QUESTION
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.plain.shared_labels import largest_group, unmarked_columns
from tercet.formats.votes.plain.slots import marked_slots, numbered_slots
from tercet.formats.votes.unclear import Choice

_MOST_VOTES = 10_000_000
_MOST_COLUMNS = 40
_ENOUGH_ROWS, _MANY_ROWS = 6, 30  # for equal sums to be no accident
_SAMPLE_ROWS = 200


def read(table: Table, request: Request) -> FileVotes | None:
    given = request.columns
    if given.counts:
        return _read(Layout(table, request), list(dict.fromkeys(map(table.column, given.counts))))
    if request.names_layout or given.annotator or given.by:
        return None
    layout = Layout(table, request)
    candidates = list(_candidates(layout))
    sure = next((some for some in candidates if _add_up(layout, some)), None)
    columns = sure or next((some for some in candidates[:2] if _compete(layout, some)), None)
    if columns is None or not _fit_scheme(layout, columns) or _beside_votes(layout, columns):
        return None
    per_cent = layout.numbers(columns)[0].sum() == 100
    if not sure or len(table.frame) < _ENOUGH_ROWS or per_cent or marked_slots(layout, columns):
        raise layout.ambiguous(
            f"{listing(columns)} look like counts of votes, and may be ratings or shares.",
            "--counts COL,COL or --annotators COL,COL",
            Choice("If they are counts of votes", {"counts": columns}),
            Choice("If they are annotators", {"annotators": columns}),
        )
    return _read(layout, columns)


def _beside_votes(layout: Layout, columns: list[str]) -> bool:
    """Counts often stand beside the columns of the annotators whose votes they sum up."""
    prose = layout.table.prose_columns()
    others = [c for c in unmarked_columns(layout) if c not in columns and c not in prose]
    group = largest_group(layout, others)
    given = sum(layout.cells(column).codes >= 0 for column in group)
    adds_up = np.mean(given == layout.numbers(columns).sum(axis=1)) > 0.5
    return len(group) > 1 and bool(adds_up or marked_slots(layout, group) or numbered_slots(group))


def _fit_scheme(layout: Layout, columns: list[str]) -> bool:
    """Beside a column of the scheme's finished labels, counts are read only when asked for."""
    scheme = layout.request.scheme
    if scheme is None:
        return True
    known = any(all(map(one.canonical, _labels(columns))) for one in scheme.questions)
    return known and not any(map(scheme.find, layout.free))


def _whole_numbers(layout: Layout) -> list[str]:
    sample = layout.table.frame.head(_SAMPLE_ROWS)
    return [
        column
        for column in layout.free[: 2 * _MOST_COLUMNS]
        if sample[column].str.fullmatch(r"\s*(\d{1,4}([.,]0)?)?\s*").all()
        and layout.distinct(column)
    ]


def _candidates(layout: Layout) -> Iterator[list[str]]:
    """Yield the columns of numbers, then those that are no total and no class, then any run."""
    rows, ids = len(layout.table.frame), layout.id_columns()
    # "no" may head the rows' numbers, or the count of a label.
    ids = [c for c in ids if 2 * layout.distinct(c) > rows or len(names.words(c)) > 1]
    numbers = [
        column
        for column in _whole_numbers(layout)[:_MOST_COLUMNS]
        if column not in ids and (layout.distinct(column) < rows or rows < _ENOUGH_ROWS)
    ]
    has_role = [
        c for c in numbers if names.is_derived(c) or names.is_answer(c) or names.is_aside(c)
    ]
    found = [numbers, [c for c in numbers if c not in has_role or len(names.words(c)) > 1]]
    if rows >= _MANY_ROWS:
        found += [numbers[start:end] for start, end in combinations(range(len(numbers) + 1), 2)]
    return (columns for columns in found if len(columns) > 1)


def _compete(layout: Layout, columns: list[str]) -> bool:
    """Counts are often 0, and one rises as the others fall. Ratings of an item rise together."""
    counts = layout.numbers(columns)[:_SAMPLE_ROWS]
    totals = counts.sum(axis=1)
    if len(totals) < 3 or counts.min() > 0 or counts.max() < 2 or np.median(totals) < 2:
        return False
    zeros = sum((layout.table.frame[column] == "0").any() for column in columns)
    if zeros and 2 * sum(layout.cells(column).isna().any() for column in columns) > len(columns):
        return False  # a blank is no vote there, and 0 is a label
    if any(layout.distinct(c) == 1 and layout.labels(c) != {"0"} for c in columns):
        return False
    varies = np.sort(counts.var(axis=0))
    return bool(totals.var() < 0.7 * varies.sum() and varies[-2] > 0)


def _add_up(layout: Layout, columns: list[str]) -> bool:
    """Say whether the rows add up to one number, or to what another column says."""
    if not _compete(layout, columns):
        return False
    totals = layout.numbers(columns)[:_SAMPLE_ROWS].sum(axis=1)
    # In a long table a few items may have had a vote more or less.
    if (totals == np.median(totals)).mean() >= (0.9 if len(totals) >= _MANY_ROWS else 1):
        return bool(totals.min() > 0)
    others = [c for c in layout.free if c not in columns and names.is_derived(c)]
    return any((layout.numbers([c])[:_SAMPLE_ROWS, 0] == totals).all() for c in others)


def _read(layout: Layout, columns: list[str]) -> FileVotes:
    table = layout.table
    for column in columns:
        if wrong := [c for c in layout.cells(column).categories if not answer_key(c).isdecimal()]:
            row = table.frame.index[table.frame[column] == wrong[0]][0]
            cause = f"{wrong[0]!r} under {column!r} is no number of votes."
            raise table.error(cause, "Give whole numbers, and not shares.", row)
    numbers = layout.numbers(columns)
    if numbers.sum() > _MOST_VOTES:
        raise limits.past_limit("The sum of the counts", f"{_MOST_VOTES:,} votes", table.path)
    counts = numbers.astype(np.int64)
    layout.taken.update(columns)
    layout.find_item()
    layout.use_first_column_as_id()
    layout.find_attributes()
    rows = layout.rows()
    if by_row := "id" not in rows:
        rows["id"] = coded(rows["row"].astype(str))
    rows = rows.take(np.repeat(np.arange(len(counts)), counts.sum(axis=1))).reset_index(drop=True)
    # A study holds two rows with one text as one item, so its voters are numbered on through both.
    number = rows.groupby("text" if "text" in rows else "id", dropna=False).cumcount().to_numpy()
    voters = [anonymous_name(n + 1) for n in range(number.max(initial=0) + 1)]
    rows["annotator"] = coded(voters).take(number)
    chosen = np.repeat(np.tile(np.arange(len(columns)), len(counts)), counts.ravel())
    answers = pd.DataFrame({ONLY_QUESTION: coded(_labels(columns)).take(chosen)})
    layout.reading.append(f"votes counted under {listing(columns, 12)}")
    part = layout.finish("one column of counts per label", rows, answers)
    return replace(part, local_ids=part.local_ids or by_row)


def _labels(columns: Sequence[str]) -> list[str]:
    """``n_yes`` and ``n_no`` count the labels yes and no."""
    for split, kept in ((str.partition, 2), (str.rpartition, 0)):
        pieces = [split(column, "_") for column in columns]
        if len({one[2 - kept] for one in pieces}) == 1 and all(map(all, pieces)):
            return [one[kept] for one in pieces]
    return list(columns)
