"""Reads the spans questions of a vote file, and names what is faulty in their answers."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.conditions import asked_rows
from tercet.core.errors import counted
from tercet.core.kinds import KINDS, LONGEST_WRITTEN_ANSWER, SPANS
from tercet.core.spans import moved
from tercet.core.submissions import ANSWERED, EMPTY
from tercet.core.text import label_key, name_key, normalise
from tercet.formats.tables.span_cells import (
    LOST,
    NOTHING_MARKED,
    SPAN_FAULTS,
    TOO_LONG,
    UNPLACED,
    WRITE_OFFSETS,
    fits,
    is_stored,
    other_labels,
    read_cell,
    says_nothing,
)
from tercet.formats.votes.codes import coded, only, renamed

if TYPE_CHECKING:
    from tercet.core.scheme import Question
    from tercet.formats.votes.file_votes import FileVotes, Request

_NAMED = 10
_ENOUGH_TO_JUDGE = 10


def read_spans(part: FileVotes, request: Request) -> None:
    """Store the answers of a file's spans questions, and name what is faulty in them.

    Call it once the questions have their names. Written answers past their limit are named too.
    """
    named = set(map(name_key, request.columns.spans))
    for name in list(part.answers):
        question = request.scheme.question(name) if request.scheme else None
        kind = question.behaviour if question else KINDS[part.kinds.get(name, "single")]
        shows_it = name_key(name) in named or any(map(is_stored, part.answers[name].cat.categories))
        if kind.marks_text or (not question and shows_it):
            part.answers[name] = _stored(part, name, _filled_in(part, name, request), question)
            part.kinds[name] = SPANS.name
        elif kind.is_written:
            _leave_out_long_answers(part, name)


def _filled_in(part: FileVotes, name: str, request: Request) -> pd.Categorical:
    """Tell "looked and marked nothing" from "did not look", and write the first as ``[]``."""
    blanks = set(map(label_key, request.columns.blanks))
    given = part.answers[name].array
    wording = request.scheme.wording if request.scheme else None
    values = [cell.strip() for cell in given.categories.tolist()]
    nothing = {c for c in values if says_nothing(c, wording) and label_key(c) not in blanks}
    cells = renamed(given, [NOTHING_MARKED if c in nothing else c for c in values])
    asked = _asked(part, name, request)
    blank = pd.isna(cells) & asked & part.rows["status"].isin([ANSWERED, EMPTY]).to_numpy()
    cells = renamed(cells, [c if label_key(c) not in blanks else "" for c in cells.categories])
    # A reader that knew the question's kind has told the two apart already.
    says_so = NOTHING_MARKED in cells.categories or name in part.kinds
    if blank.any() and not (says_so or "" in blanks or part.one_answer_a_row):
        others = part.answers.drop(columns=name).notna().any(axis=1).to_numpy()
        if not others.any():
            raise part.error(
                f"{counted(int(blank.sum()), 'cell')} under {name!r} may mean that nothing was "
                "marked, or that nobody looked.",
                f"Write {NOTHING_MARKED} where nothing was marked, or give --blank '' if a blank "
                "is no answer.",
                int(blank.argmax()),
            )
        cells = cells.add_categories([NOTHING_MARKED])
        cells[blank & others] = NOTHING_MARKED
        part.reading.append(
            f"a blank under {name!r} beside another answer says that nothing was marked (give "
            "--blank '' if it is no answer)"
        )
    return only(cells, asked | np.asarray(cells != NOTHING_MARKED))


def _asked(part: FileVotes, name: str, request: Request) -> NDArray[np.bool_]:
    if not (scheme := request.scheme):
        return np.ones(len(part.rows), dtype=bool)
    choices = {
        one.name: renamed(cells.array, list(map(one.canonical, cells.cat.categories)))
        for one in scheme.questions
        if one.behaviour.is_choice and (cells := part.answers.get(one.name)) is not None
    }
    return asked_rows(scheme, scheme.question(name), pd.DataFrame(choices, index=part.rows.index))


def _stored(
    part: FileVotes, name: str, cells: pd.Categorical, question: Question | None
) -> pd.Categorical:
    values = cells.categories.tolist()
    if "text" not in part.rows and not all(
        map(is_stored, cells.remove_unused_categories().categories)
    ):
        cause = f"The spans under {name!r} point into a text, and no column holds it."
        raise part.error(cause, "Name the text's column with --text COL.")
    texts = part.rows.reindex(columns=["text"])["text"].astype(object).fillna("").tolist()
    labels = question.labels if question else ()
    answers: list[str | None] = [None] * len(cells)
    faults: dict[str, list[tuple[int, str]]] = defaultdict(list)
    known: dict[tuple[int, str], tuple[str | None, list[tuple[str, str]]]] = {}
    for row, (code, text) in enumerate(zip(cells.codes.tolist(), texts, strict=True)):
        if code < 0:
            continue
        if (code, text) not in known and is_stored(values[code]):
            if text and not fits(values[code], text):
                cause = f"The spans under {name!r} were marked on another text."
                raise part.error(cause, "Put that text back, or delete the row.", row)
            known[code, text] = values[code], []
        elif (code, text) not in known:
            try:
                known[code, text] = read_cell(values[code], text, labels)
            except ValueError:
                raise part.error(
                    f"{values[code][:60]!r} under {name!r} is neither quoted words nor offsets.",
                    WRITE_OFFSETS,
                    row,
                ) from None
        answers[row], found = known[code, text]
        for fault, what in found:
            faults[fault].append((row, what))
    _refuse_another_text(part, name, cells, faults)
    stored = coded(answers)
    if question:
        _refuse_other_labels(part, stored, question)
    for fault, places in faults.items():
        count = counted(len(places), "answer" if fault in (UNPLACED, TOO_LONG) else "span")
        shown = "; ".join(f"{what} ({part.where(row)})" for row, what in places[:_NAMED])
        more = f"; and {len(places) - _NAMED:,} more" if places[_NAMED:] else ""
        part.warnings.append(f"{SPAN_FAULTS[fault]}: {count} under {name!r}. {shown}{more}.")
    return stored


def _refuse_another_text(
    part: FileVotes, name: str, cells: pd.Categorical, faults: dict[str, list[tuple[int, str]]]
) -> None:
    failed = {row for why in (LOST, UNPLACED, "out of range") for row, _ in faults.get(why, ())}
    marked = int((pd.notna(cells) & (cells != NOTHING_MARKED)).sum())
    if marked >= _ENOUGH_TO_JUDGE and 2 * len(failed) > marked:
        raise part.error(
            f"{len(failed):,} of the {marked:,} answers under {name!r} do not fit their text.",
            "Name the text that they mark with --text COL, or the other questions with --label.",
            min(failed),
        )


def _refuse_other_labels(part: FileVotes, answers: pd.Categorical, question: Question) -> None:
    votes = only(answers, (part.rows["status"] == ANSWERED).to_numpy())
    for answer in votes.remove_unused_categories().categories.tolist():
        if question.canonical(answer) is None:
            row = int((votes == answer).argmax())
            raise part.error(*other_labels(answer, question), row)


def _leave_out_long_answers(part: FileVotes, name: str) -> None:
    cells = part.answers[name].array
    too_long = [c for c in cells.categories if len(normalise(c)) > LONGEST_WRITTEN_ANSWER]
    if (rows := np.flatnonzero(cells.isin(too_long))).size:
        part.answers[name] = cells.remove_categories(too_long)
        part.warnings.append(
            f"Left out, as they have over {LONGEST_WRITTEN_ANSWER:,} characters: "
            f"{counted(rows.size, 'answer')} under {name!r} "
            f"({'; '.join(map(part.where, rows[:_NAMED]))})."
        )


def on_item_texts(answers: pd.Categorical, texts: Any, item_texts: Any) -> pd.Categorical:
    """Carry each row's answer from the text in that row to its item's form of the text."""
    old, new = np.asarray(texts, dtype=object), np.asarray(item_texts, dtype=object)
    rows = np.flatnonzero(pd.notna(answers) & pd.notna(old) & pd.notna(new) & (old != new))
    if not rows.size:
        return answers
    cells = np.asarray(answers, dtype=object).copy()
    cells[rows] = [moved(cells[row], old[row], new[row]) for row in rows]
    return coded(pd.Series(cells).fillna(""))
