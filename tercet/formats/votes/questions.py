"""Finds the columns of answers, and gives each question one name over all files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tercet.core.errors import listing, suggestion
from tercet.core.text import label_key, name_key
from tercet.formats.labelled.columns import LONGEST_LABEL, MOST_LABELS
from tercet.formats.tables.header import is_unnamed
from tercet.formats.tables.table import ends_sentence
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import departures, first_rows, renamed
from tercet.formats.votes.column_names import ONLY_QUESTION
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.unclear import Choice

if TYPE_CHECKING:
    from tercet.core.scheme import Scheme

# With this many repeated rows, a column that never differs is not people's answers.
_ENOUGH_REPEATS = 60


def reserve_questions(layout: Layout) -> list[str]:
    """Set aside the columns that the user or the scheme names as questions."""
    given, scheme = layout.request.columns.labels, layout.request.scheme
    columns = list(dict.fromkeys(map(layout.table.column, (*given, *layout.request.columns.spans))))
    for column in columns:
        if column in layout.taken:
            raise layout.ambiguous(f"The column {column!r} is given two roles.", "other columns")
    if scheme and not given:
        columns = [c for c in layout.free if c in columns or scheme.find(c) in scheme.questions]
    layout.taken.update(columns)
    return columns


def find_questions(layout: Layout, reserved: list[str]) -> list[str]:
    """Return the columns of answers, in the table's order. There may be none."""
    if layout.request.columns.labels:
        return reserved
    scheme = layout.request.scheme
    free = [
        column
        for column in layout.free
        if not (names.is_derived(column) or names.is_aside(column) or is_unnamed(column))
        and names.PEOPLE.isdisjoint(names.words(column)[:1] if not names.is_answer(column) else ())
        and not (scheme and scheme.find(column))
        and name_key(column) not in map(name_key, names.BATCH_NAMES)
    ]
    named = [column for column in free if names.is_answer(column)]
    others = [column for column in free if column not in named and _has_labels(layout, column)]
    if not reserved and len(free) == 1:
        chosen = named + others
    else:
        spans = list(map(layout.table.column, layout.request.columns.spans))
        beside = [column for column in reserved if column not in spans]
        chosen = reserved + _answered(layout, named, others, beside)
        chosen = [column for column in chosen if not _recodes(layout, column, chosen)]
    chosen += _asked_despite_their_names(layout, chosen)
    if len(free) + len(reserved) > 1 and _repeats(layout) >= _ENOUGH_REPEATS:
        for column in chosen:
            if layout.distinct(column) > 1 and not _varies(layout, column, layout.item):
                layout.warnings.append(
                    f"No two annotators ever differ on {column!r}. If it was filled in for "
                    "them, it holds no votes: name the real questions with --label."
                )
    return [column for column in layout.table.frame.columns if column in chosen]


def label_choices(columns: Sequence[str]) -> list[Choice]:
    return [Choice(f"If {column!r} holds the votes", {"labels": [column]}) for column in columns]


def _asked_despite_their_names(layout: Layout, chosen: list[str]) -> list[str]:
    """Look at the columns that only their names keep out, such as ``offensive_language``."""
    varying = [
        column
        for column in layout.free
        if column not in chosen and (names.is_derived(column) or names.may_be_asked(column))
        if _has_labels(layout, column) and _varies(layout, column, layout.item)
    ]
    if not (varying and chosen):
        return []
    # A column such as `correct` follows from the item and the answers. A question does not.
    seen, key = (
        {label for one in chosen for label in layout.labels(one)},
        [layout.item or "", *chosen],
    )
    asked = [
        column
        for column in varying
        if layout.labels(column) & seen and len(names.words(column)) > 1
        if layout.combinations([*key, column]) > layout.combinations(key)
    ]
    if not (varying := [column for column in varying if column not in asked]):
        return asked
    if not asked and not any(_varies(layout, column, layout.item) for column in chosen):
        cause = (
            f"No two annotators ever differ on {listing(chosen)}, and they do on "
            f"{listing(varying)}."
        )
        as_read = Choice("If everybody did agree", {"labels": chosen})
        both = Choice("If all of them are questions", {"labels": chosen + varying})
        raise layout.ambiguous(cause, "--label COL", *label_choices(varying), both, as_read)
    layout.warnings.append(
        f"{listing(varying)} is left out for its name, though annotators differ on it. If it is a "
        "question, name every question with --label."
    )
    return asked


def _answered(layout: Layout, named: list[str], others: list[str], beside: list[str]) -> list[str]:
    """Answers differ between the annotators of an item, and between an annotator's items."""
    attributes = layout.named(*(name for usual in names.ATTRIBUTES.values() for name in usual))
    if not _repeats(layout):
        plain = [column for column in others if column not in attributes]
        return named if named or beside else plain
    varying = [column for column in named + others if _varies(layout, column, layout.item)]
    annotator = layout.roles.get("annotator")
    if annotator and len(layout.table.frame) - layout.distinct(annotator) >= _ENOUGH_REPEATS:
        varying = [c for c in varying if c in named or _varies(layout, c, annotator)]
    seen = {label for column in varying + beside for label in layout.labels(column)}
    unanimous = [
        column
        for column in named + others
        if column not in varying + attributes
        if column in named or layout.labels(column) <= seen or not seen
        if column in named or not any(map(ends_sentence, layout.cells(column).categories))
    ]
    # In a small file people may well agree on everything. In a large one, only on a rare label.
    if _repeats(layout) < _ENOUGH_REPEATS:
        return varying + unanimous
    rare = [c for c in unanimous if layout.distinct(c) == 1 and (seen or c in named)]
    return varying + rare or ([] if beside else named)


def _repeats(layout: Layout) -> int:
    return len(layout.table.frame) - layout.distinct(layout.item) if layout.item else 0


def _has_labels(layout: Layout, column: str) -> bool:
    """Say whether a column holds a few short values, or sets of them."""
    values = layout.cells(column).categories
    if len(values) and values[0].startswith('["'):
        return True
    return 0 < len(values) <= MOST_LABELS and max(map(len, values)) <= LONGEST_LABEL


def _varies(layout: Layout, column: str, key: str | None) -> bool:
    """A blank counts as a value here: a conditional question is often blank for some."""
    if key is None:
        return False
    cells, keys = layout.cells(column), layout.cells(key)
    if len(cells.categories) <= MOST_LABELS:
        cells = renamed(cells, [label_key(label) for label in cells.categories])
    expected = cells.codes[np.append(first_rows(keys), 0)[keys.codes]]
    return bool(((cells.codes != expected) & (keys.codes >= 0)).any())


def _recodes(layout: Layout, column: str, chosen: list[str]) -> bool:
    """Spot a column such as ``label_bias_0-1``, which repeats ``label_bias`` in other words."""
    for other in chosen:
        if other != column and name_key(column).startswith(name_key(other)):
            one, two = layout.cells(column), layout.cells(other)
            same_blanks = bool((pd.isna(one) == pd.isna(two)).all())
            if same_blanks and not departures(one, two).size + departures(two, one).size:
                if len(one) < _ENOUGH_REPEATS:
                    return False
                layout.taken.add(column)
                layout.reading.append(f"{listing([column])} only repeats {other!r}")
                return True
    return False


def name_questions(parts: Sequence[FileVotes], request: Request) -> None:
    """Rename the columns of each file's answers, and drop those that a scheme does not ask."""
    spellings: dict[str, str] = {}
    for part in parts:
        new = _given_name(part, request) or {name: name for name in part.answers}
        if request.scheme:
            new = _in_scheme(part, new, request.scheme, explicit=bool(request.columns.labels))
        elif len(set(map(name_key, new.values()))) == len(new):
            new = {old: spellings.setdefault(name_key(name), name) for old, name in new.items()}
        part.reading += [
            f"{old!r} is the question {name!r}"
            for old, name in new.items()
            if name_key(old) != name_key(name)
        ]
        part.answers = part.answers[list(new)].rename(columns=new)
        part.kinds = {new[old]: kind for old, kind in part.kinds.items() if old in new}


def _given_name(part: FileVotes, request: Request) -> dict[str, str]:
    name, found = request.columns.question, list(part.answers)
    if not name or not found:
        return {}
    if request.scheme:
        name = request.scheme.question(name).name
    if len(found) == 1:
        return {found[0]: name}
    if ONLY_QUESTION in found and name not in found:
        return {old: name if old == ONLY_QUESTION else old for old in found}
    raise part.error(
        f"--question names a file's only question, and this has {listing(found)}.",
        "Pick one with --label COL or --annotators COL,COL, or leave --question out.",
    )


def _in_scheme(
    part: FileVotes, names: dict[str, str], scheme: Scheme, *, explicit: bool
) -> dict[str, str]:
    asked = [question.name for question in scheme.questions]
    matched: dict[str, str] = {}
    for old, name in names.items():
        spellings = (
            name,
            part.short_names.get(old, name),
            name_key(name).removeprefix("label"),
            name_key(name).removesuffix("label"),
        )
        question = next(filter(None, map(scheme.find, spellings)), None)
        if question and question in scheme.questions:
            if question.name in matched.values():
                cause = f"Two columns hold the question {question.name!r}, one of them {old!r}."
                raise part.error(cause, "Pick one with --label COL.")
            matched[old] = question.name
    if len(names) == len(asked) == 1:
        return dict.fromkeys(names, asked[0])
    others = [old for old in names if old not in matched]
    if others and (explicit or not matched or ONLY_QUESTION in others):
        other = ONLY_QUESTION if ONLY_QUESTION in others else others[0]
        raise part.error(
            f"The scheme {scheme.name!r} has no question {other!r}.",
            f"{suggestion(other, asked)}Its questions are {listing(asked)}. Say which one this is "
            "with --question NAME, or add the name to that question's `columns` in the scheme.",
        )
    if others and (lacking := [name for name in asked if name not in matched.values()]):
        raise part.error(
            f"The scheme {scheme.name!r} has no question {listing(others)}, and no column holds "
            f"its {listing(lacking)}.",
            f'If it is the same question, add `columns = ["{others[0]}"]` to that one in the '
            "scheme. To leave these answers out, name the others with --label COL.",
        )
    if others:
        part.warnings.append(
            f"The answers under {listing(others)} are left out, as the scheme has no such "
            "question. To keep them, add the name to a question's `columns` in the scheme."
        )
    return matched
