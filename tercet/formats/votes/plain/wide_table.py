"""Tables with one row per item and a column for each annotator."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, digits

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.text import name_key, person_key
from tercet.formats.tables import Table
from tercet.formats.tables.header import is_unnamed
from tercet.formats.tables.table import TEXT_NAMES
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import answer_key, repeated, stacked
from tercet.formats.votes.column_names import ONLY_QUESTION
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.plain import shared_labels as shared
from tercet.formats.votes.plain.shared_labels import holds_labels, sharing_labels, unmarked_columns
from tercet.formats.votes.plain.slots import (
    Slot,
    crossed_readings,
    crossed_slots,
    is_question,
    marked_slots,
    numbered_slots,
    plain_slots,
    with_models,
)
from tercet.formats.votes.unclear import Choice, NoAnnotators, offering


def read(table: Table, request: Request) -> FileVotes | None:
    """Read a table whose columns are given as annotators, or are named like annotators."""
    given = request.columns
    if given.annotator or given.labels:
        return None
    layout = Layout(table, request)
    if given.annotators:
        return _read_slots(layout, _given_slots(layout))
    slots, naming = _named_slots(layout)
    if len({slot.annotator for slot in slots}) < 2:
        return None
    slots = slots if naming else with_models(layout, slots)
    columns = [slot.column for slot in slots]
    layout.taken.update(columns, naming.values())
    layout.find_item()
    questions = {slot.question for slot in slots}
    alike = sharing_labels(layout, unmarked_columns(layout), columns)
    rivals = [c for c in alike if c not in questions and not is_question(layout, c)]
    if len(questions) == 1:
        slots += [Slot(c, c, *questions) for c in rivals if request.is_meant(c)]
    rivals = [
        column
        for column in rivals
        if len(questions) > 1 or not request.is_meant(column)
        # A flag such as is_reply stands apart, and says nothing of the votes.
        if column in _span(layout, columns) or shared.follows(layout, column, columns)
    ]
    if rivals := rivals or _named_alike(layout, columns):
        cause = f"{listing(rivals)} has the annotators' labels, and may or may not be an annotator."
        raise _with_or_without(layout, cause, columns, rivals)
    _stop_at_other_shapes(layout, slots)
    return _read_slots(layout, slots, naming)


def read_by_content(table: Table, request: Request) -> FileVotes | None:
    """Read columns that bear people's names, such as Ana and Ben, by the labels they share."""
    if request.columns.labels or request.columns.by:
        return None
    layout = Layout(table, request)
    layout.find_item()
    unmarked = unmarked_columns(layout)
    lettered = _are_lettered(layout, unmarked)
    columns = unmarked if lettered else shared.largest_group(layout, unmarked)
    if len(columns) < 2 or any(is_question(layout, column) for column in columns):
        return None
    if not lettered:
        _stop_if_questions(layout, columns)
    _stop_at_doubtful_column(layout, columns, unmarked)
    _stop_at_other_shapes(layout, plain_slots(columns))
    layout.reading.append("the annotators' columns are known by the labels that they share")
    return _read_slots(layout, plain_slots(columns))


def _are_lettered(layout: Layout, columns: list[str]) -> bool:
    """A, B and C, or 1, 2 and 3, can only be people, if each holds about as many labels."""
    sizes, letters = list(map(layout.distinct, columns)), sorted(map(str.lower, columns))
    in_order = letters in (list(run[: len(columns)]) for run in (ascii_lowercase, digits[1:]))
    return in_order and all(size < 2 * min(sizes) + 3 for size in sizes)


def _read_slots(
    layout: Layout, slots: list[Slot], naming: dict[str, str] | None = None
) -> FileVotes:
    """Read the slots. `naming` gives the column that says who stands in each position."""
    layout.taken.update(slot.column for slot in slots)
    if layout.item is None or layout.request.columns.annotators:
        layout.find_item()
    layout.use_first_column_as_id()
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


def _given_slots(layout: Layout) -> list[Slot]:
    wanted = layout.request.columns.annotators
    if not any(map(layout.table.find, wanted)):  # people, each of whom has several columns
        people = set(map(person_key, wanted))
        for slots in crossed_readings(layout.free):
            slots = [slot for slot in slots if person_key(slot.annotator) in people]
            if {person_key(slot.annotator) for slot in slots} == people:
                return slots
    columns = list(dict.fromkeys(map(layout.table.column, wanted)))
    if both := layout.taken.intersection(columns):
        raise layout.ambiguous(f"The column {listing(both)} is given two roles.", "other columns")
    for read_names in (marked_slots, lambda _, given: numbered_slots(given), crossed_slots):
        slots = read_names(layout, columns)
        if len(slots) == len(columns) > len({slot.annotator for slot in slots}) > 1:
            return slots
    return plain_slots(columns)


def _named_slots(layout: Layout) -> tuple[list[Slot], dict[str, str]]:
    """Return the slots, and the column of names for each annotator that is only a position."""
    prose = layout.table.prose_columns()
    columns = [c for c in layout.free if not layout.request.is_derived(c) and not is_unnamed(c)]
    marked = marked_slots(layout, columns)
    people = {slot.column for slot in marked}
    numbered = [
        slot
        for slot in numbered_slots(columns)
        if slot.column not in people and holds_labels(layout, slot.column)
        if slot.question == ONLY_QUESTION or slot.column not in prose
    ]
    # worker_1, label_1, worker_2, label_2: the cells under worker_1 say who gave label_1.
    naming = {_number(s.column): s.column for s in marked if s.question in (ONLY_QUESTION, "id")}
    answers = [slot for slot in numbered if not names.is_aside(slot.question)]
    paired = answers and {_number(slot.column) for slot in answers} == set(naming)
    if paired and not sharing_labels(layout, list(naming.values()), [s.column for s in answers]):
        return answers, {slot.annotator: naming[_number(slot.column)] for slot in answers}
    for slots in (marked, numbered):
        kept = [
            slot
            for slot in slots
            if not names.is_aside(slot.column) and slot.question not in TEXT_NAMES
            if slot.question == ONLY_QUESTION or holds_labels(layout, slot.column)
        ]
        if len({slot.annotator for slot in kept}) > 1:
            return kept, {}
    unmarked = [column for column in unmarked_columns(layout) if column not in prose]
    crossed = crossed_slots(layout, [c for c in columns if c in unmarked or not layout.distinct(c)])
    for question in dict.fromkeys(slot.question for slot in crossed):
        _stop_if_questions(layout, [s.column for s in crossed if s.question == question], crossed)
    return crossed, {}


def _number(column: str) -> str:
    return next((word for word in names.words(column) if word.isdigit()), "")


def _stop_if_questions(layout: Layout, columns: list[str], slots: Sequence[Slot] = ()) -> None:
    """Columns that only share their labels may be the questions of a finished data set."""
    table = layout.table
    why = shared.unlike_annotators(layout, columns)
    if not why and (table.find("split") or names.is_split(table.path.stem)):
        why = "the table has splits, as a finished data set does"
    if layout.item and 2 * layout.distinct(layout.item) <= len(table.frame):
        why = "each item has several rows, which may be those of people who are not named"
    if why:
        error = table.error(
            f"Nothing says who gave the labels. {listing(columns)} may be annotators, but {why}.",
            "If each is a question with one finished label, there are no votes to compare. "
            "Otherwise name them with --annotators, --counts or --item-columns.",
        )
        people = Choice(
            "If they are annotators", {"annotators": [s.column for s in slots] or columns}
        )
        raise offering(error, people, *_other_layouts(columns), kind=NoAnnotators)


def _other_layouts(columns: list[str]) -> list[Choice]:
    return [
        Choice("If they are counts of votes", {"counts": columns}),
        Choice("If they are items, and each row is a person", {"item_columns": columns}),
    ]


def _stop_at_other_shapes(layout: Layout, slots: Sequence[Slot]) -> None:
    """Stop where the columns could be items, or rounds, and not annotators."""
    columns = [slot.column for slot in slots]
    as_read = Choice("If they are annotators", {"annotators": columns})
    questions = {slot.question for slot in slots}
    if len(questions) > 1:
        first = [slot.column for slot in slots if slot.annotator == slots[0].annotator]
        rounds = all(re.fullmatch(r"r\d+", slot.annotator) for slot in slots)
        unknown = not any(is_question(layout, name) for name in questions)
        if rounds and unknown and len(shared.largest_group(layout, first)) > 1:
            cause = f"In {listing(columns)}, r1 and r2 could be raters or rounds."
            by_round = Choice("If they are rounds, for the first", {"annotators": first})
            raise layout.ambiguous(cause, "--annotators COL,COL", as_read, by_round)
    elif "text" not in layout.roles and len(columns) > max(len(layout.table.frame), 3):
        votes = shared.grid(layout, columns)
        if shared.agreement(votes.T) > max(shared.agreement(votes), 0.1):
            cause = f"The rows agree more than {listing(columns)} do, so those may be the items."
            flags = "--item-columns COL,COL or --annotators COL,COL"
            raise layout.ambiguous(cause, flags, _other_layouts(columns)[1], as_read)


def _stop_at_doubtful_column(layout: Layout, columns: list[str], unmarked: list[str]) -> None:
    beside = _span(layout, columns)
    attributes = layout.named(*(name for usual in names.ATTRIBUTES.values() for name in usual))
    own_labels = [
        column
        for column in beside
        if column in unmarked and column not in attributes and not layout.is_unique(column)
        if 1 < layout.distinct(column) <= max(map(layout.distinct, columns)) + 1
        if not is_question(layout, column) and shared.follows(layout, column, columns)
    ]
    if doubtful := [
        c
        for c in columns
        if name_key(c) in names.MODELS_OR_PEOPLE and not layout.request.is_meant(c)
    ]:
        cause = f"{listing(doubtful)} could be a person or a model."
    elif doubtful := sharing_labels(layout, list(filter(names.may_be_asked, beside)), columns):
        cause = f"{listing(doubtful)} has the annotators' labels, and may or may not be one."
    elif doubtful := own_labels:
        cause = f"{listing(columns)} look like annotators, and {doubtful[0]!r} has other labels."
    elif doubtful := list(filter(None, [shared.majority_column(layout, columns)])):
        cause = f"{doubtful[0]!r} always sides with the majority: it may be gold."
    elif not layout.table.has_header:
        return
    elif doubtful := list(filter(is_unnamed, columns)):
        cause = f"{listing(doubtful)} holds labels and has no header."
    elif any(answer_key(column) in layout.labels(column) for column in columns):
        cause = "The first row holds labels, so the table seems to have no header."
        raise layout.table.error(cause, "Add a first row that names the item and the annotators.")
    else:
        return
    raise _with_or_without(layout, cause, [c for c in columns if c not in doubtful], doubtful)


def _with_or_without(
    layout: Layout, cause: str, columns: list[str], doubtful: list[str]
) -> InputError:
    every = [c for c in layout.table.frame.columns if c in columns or c in doubtful]
    return layout.ambiguous(
        cause,
        "--annotators COL,COL",
        Choice("If that is an annotator", {"annotators": every}),
        Choice("If it is none", {"annotators": columns}),
    )


def _span(layout: Layout, columns: Sequence[str]) -> list[str]:
    """Return the free columns that stand between these or next to them."""
    order = list(layout.table.frame.columns)
    places = [order.index(column) for column in columns]
    span = order[max(min(places) - 1, 0) : max(places) + 2]
    return [column for column in span if column in layout.free and column not in columns]


def _named_alike(layout: Layout, columns: Sequence[str]) -> list[str]:
    """Find columns with the annotators' labels and their pattern of names, which one word keeps
    out: label_lang beside label_ana and label_ben."""
    parts = [set(names.words(column)) for column in columns]
    stem = {w for w in set().union(*parts) if sum(w in one for one in parts) > 1}
    stem = {word for word in stem if not word.isdigit()}
    # A bare "label" is gold beside label_1 and label_2, and the first person beside label2, label3.
    first_is_bare = all("1" not in one for one in parts) and any("2" in one for one in parts)
    alike = [
        column
        for column in layout.free
        if not stem.isdisjoint(own := set(names.words(column))) and (own - stem or first_is_bare)
        if not names.is_derived(column)
        if not names.is_aside(column) or names.may_be_asked(column)
        if layout.distinct(column) and holds_labels(layout, column)
    ]
    return sharing_labels(layout, alike, columns)
