"""Tables with one row per item and a column for each annotator."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.text import name_key, person_key
from tercet.formats.tables import Table
from tercet.formats.tables.header import is_unnamed
from tercet.formats.tables.table import TEXT_NAMES
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import answer_key, repeated, stacked
from tercet.formats.votes.column_names import (
    ONLY_QUESTION,
    Slot,
    crossed_slots,
    is_person,
    marked_slot,
    numbered_slots,
)
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout


def read_slots(
    layout: Layout, slots: list[Slot], naming: dict[str, str] | None = None
) -> FileVotes:
    """Read the slots. `naming` gives the column that says who stands in each position."""
    layout.taken.update(slot.column for slot in slots)
    if layout.item is None or layout.request.columns.annotators:
        layout.find_item()
    first = layout.table.frame.columns[0]
    if (
        layout.item is None
        and first in layout.free
        and layout.distinct(first) == len(layout.table.frame)
    ):
        layout.assign("id", first)
    layout.find_details(["round"])
    layout.find_attributes()
    by_annotator: dict[str, dict[str, Slot]] = {}
    for slot in slots:
        own = by_annotator.setdefault(person_key(slot.annotator), {})
        if (rival := own.setdefault(slot.question, slot)) != slot:
            cause = f"{rival.column!r} and {slot.column!r} seem to be one annotator's one question."
            raise layout.table.error(cause, "Rename or remove one of them.")
    questions = list(dict.fromkeys(slot.question for slot in slots))
    positions, who = [], []
    pieces: dict[str, list[pd.Categorical]] = {question: [] for question in questions}
    for own in by_annotator.values():
        cells = {question: layout.cells(slot.column) for question, slot in own.items()}
        given = np.flatnonzero(np.any([one.codes >= 0 for one in cells.values()], axis=0))
        name = next(iter(own.values())).annotator
        positions.append(given)
        who.append(layout.cells(naming[name])[given] if naming else repeated(name, len(given)))
        for question, piece in pieces.items():
            piece.append(
                cells[question][given] if question in cells else repeated(None, len(given))
            )
    order = np.argsort(np.concatenate(positions), kind="stable")
    rows = layout.rows().take(np.concatenate(positions)[order]).reset_index(drop=True)
    rows["annotator"] = stacked(who)[order]
    answers = pd.DataFrame({question: stacked(piece)[order] for question, piece in pieces.items()})
    people = naming.values() if naming else dict.fromkeys(slot.annotator for slot in slots)
    layout.reading.append(f"annotators{' named in' if naming else ':'} {listing(people, 12)}")
    layout.reading.append(f"questions: {listing(questions, 12)}")
    return layout.finish("one column per annotator", rows, answers)


_MOST_LABELS = 120
_ENOUGH_DISPUTES = 25


def read_by_content(table: Table, request: Request) -> FileVotes | None:
    """Read columns that bear people's names, such as Ana and Ben, by the labels they share."""
    given, scheme = request.columns, request.scheme
    if given.labels or given.by or table.find("split") or names.is_split(table.path.stem):
        return None
    layout = Layout(table, request)
    layout.find_item()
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


def read(table: Table, request: Request) -> FileVotes | None:
    """Read a table whose columns are given as annotators, or are named like annotators."""
    given = request.columns
    if given.annotator or given.labels:
        return None
    layout = Layout(table, request)
    if given.annotators:
        return read_slots(layout, _given_slots(layout))
    slots, naming = _marked_slots(layout)
    if len({slot.annotator for slot in slots}) < 2:
        return None
    if {slot.question for slot in slots} <= names.ITEM_WORDS:
        cause = f"The columns {listing(slot.column for slot in slots)} look like items."
        raise table.error(cause, "Transpose the table, so that each item has a row.")
    layout.taken.update([slot.column for slot in slots], naming.values())
    layout.find_item()
    questions = {slot.question for slot in slots}
    alike = sharing_labels(layout, unmarked_columns(layout), [slot.column for slot in slots])
    rivals = [c for c in alike if is_person(c) and c not in questions]
    if rivals := rivals or named_alike(layout, [slot.column for slot in slots]):
        cause = f"{listing(rivals)} has the annotators' labels, and may or may not be an annotator."
        raise which_annotators(layout, cause, [*(slot.column for slot in slots), *rivals])
    layout.warnings += _other_shapes(layout, slots)
    return read_slots(layout, slots, naming)


def _other_shapes(layout: Layout, slots: Sequence[Slot]) -> list[str]:
    """Warn where numbered columns could be counts of votes, or items, and not annotators."""
    columns = [slot.column for slot in slots]
    values = {value for column in columns for value in layout.labels(column)}
    if {"0"} < values and all(value.isdecimal() and len(value) < 6 for value in values):
        totals = layout.table.frame[columns].apply(pd.to_numeric, errors="coerce").sum(axis=1)
        if len(totals) > 2 and totals.nunique() == 1:
            return [
                f"{listing(columns)} add up to {totals.iloc[0]:g} in every row, so they may be "
                "counts of votes. They are read as annotators' labels: counts cannot be read."
            ]
    if all(re.fullmatch(r"r\d+", s.annotator) and is_person(s.question) for s in slots):
        return [
            f"In {listing(columns)}, r1 and r2 are read as annotators. If they are rounds, name "
            "one round's columns with --annotators."
        ]
    if all(len(slot.question) == 1 for slot in slots):
        return [
            f"{listing(columns)} are read as annotators. If they are items, transpose the table."
        ]
    return []


def _given_slots(layout: Layout) -> list[Slot]:
    columns = list(dict.fromkeys(map(layout.table.column, layout.request.columns.annotators)))
    if both := layout.taken.intersection(columns):
        raise layout.ambiguous(f"The column {listing(both)} is given two roles.", "other columns")
    for slots in _readings(columns, layout):
        if len(slots) == len(columns) > len({slot.annotator for slot in slots}) > 1:
            return slots
    return [Slot(column, column, ONLY_QUESTION) for column in columns]


def _readings(columns: Sequence[str], layout: Layout) -> list[list[Slot]]:
    marked = [slot for slot in map(marked_slot, columns) if slot]
    return [marked, numbered_slots(columns), crossed_slots(columns, layout.request.scheme)]


def _marked_slots(layout: Layout) -> tuple[list[Slot], dict[str, str]]:
    """Return the slots, and the column of names for each annotator that is only a position."""
    prose = layout.table.prose_columns()
    columns = [c for c in layout.free if not names.is_derived(c) and not is_unnamed(c)]
    marked, numbered, crossed = _readings(columns, layout)
    people = {slot.column for slot in marked}
    numbered = [
        slot
        for slot in numbered
        if slot.column not in people and holds_labels(layout, slot.column)
        if slot.question == ONLY_QUESTION or slot.column not in prose
    ]
    # worker_1, label_1, worker_2, label_2: the cells under worker_1 say who gave label_1.
    naming = {_number(s.column): s.column for s in marked if s.question in (ONLY_QUESTION, "id")}
    answers = [slot for slot in numbered if not names.is_aside(slot.question)]
    if answers and {_number(slot.column) for slot in answers} == set(naming):
        shared = sharing_labels(layout, list(naming.values()), [s.column for s in answers])
        if not shared:
            return answers, {slot.annotator: naming[_number(slot.column)] for slot in answers}
    for slots in (marked, numbered, crossed):
        kept = [
            slot
            for slot in slots
            if not names.is_aside(slot.column) and slot.question not in TEXT_NAMES
            if slot.question == ONLY_QUESTION or holds_labels(layout, slot.column)
        ]
        if len({slot.annotator for slot in kept}) > 1:
            return kept, {}
    return [], {}


def _number(column: str) -> str:
    return next((word for word in names.words(column) if word.isdigit()), "")
