"""Turns a wide table's columns into one row for each item and annotator."""

import numpy as np
import pandas as pd

from tercet.annotation.readers.codes import repeated, stacked
from tercet.annotation.readers.layout import Layout
from tercet.annotation.readers.part import Part
from tercet.annotation.readers.wide_names import (
    Slot,
)
from tercet.core.errors import listing
from tercet.core.text import person_key


def read_slots(layout: Layout, slots: list[Slot], naming: dict[str, str] | None = None) -> Part:
    """Read the slots. `naming` gives the column that says who stands in each position."""
    layout.taken.update(slot.column for slot in slots)
    if layout.item is None or layout.request.columns.annotators:
        layout.find_item(one_row_each=True)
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
    return layout.part("one column per annotator", rows, answers)
