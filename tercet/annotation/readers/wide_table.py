"""Tables with one row per item and a column for each annotator, or each annotator and question."""

import re
from collections.abc import Sequence

import pandas as pd

from tercet.annotation.readers import names
from tercet.annotation.readers.layout import Layout
from tercet.annotation.readers.part import Part, Request
from tercet.annotation.readers.wide_names import (
    ONLY_QUESTION,
    Slot,
    crossed_slots,
    is_person,
    marked_slot,
    numbered_slots,
)
from tercet.annotation.readers.wide_people import (
    holds_labels,
    named_alike,
    sharing_labels,
    unmarked_columns,
    which_annotators,
)
from tercet.annotation.readers.wide_rows import read_slots
from tercet.core.errors import listing
from tercet.core.tables import Table
from tercet.core.tables.header import is_unnamed
from tercet.core.tables.table import TEXT_NAMES


def read(table: Table, request: Request) -> Part | None:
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
    layout.find_item(one_row_each=True)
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
