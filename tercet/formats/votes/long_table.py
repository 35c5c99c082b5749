"""Tables with one row per vote or submission, and those whose rows hold a list of votes."""

from dataclasses import replace
from typing import Any

import numpy as np
import orjson
import pandas as pd

from tercet.core import submissions
from tercet.core.errors import listing
from tercet.core.text import label_key, name_key, normalise
from tercet.formats.tables import Table
from tercet.formats.tables.cells import cell_text
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import NOT_TICKED, departures, only, renamed, repeated
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.questions import find_questions, reserve_questions

_ANNOTATOR_KEYS = {who + rest for who in names.PEOPLE for rest in names.ANNOTATOR_SUFFIXES}
_ANNOTATOR_KEYS |= {"completedby", "annotatedby", "labeledby", "labelledby", "ratedby", "codedby"}
_ANNOTATOR_KEYS -= names.ALSO_NAMES
_MOST_QUESTIONS = 200
_STATUSES = {
    "skip": submissions.SKIPPED,
    "cancelled": submissions.SKIPPED,
    **{name: name for name in (submissions.SKIPPED, submissions.REJECTED, submissions.DRAFT)},
    **{name: name for name in (submissions.RETRACTED, submissions.OVERWRITTEN)},
    **{name: name for name in (submissions.PREDICTION, submissions.INVALID)},
}


def read(table: Table, request: Request) -> FileVotes | None:
    if request.columns.annotators:
        return None
    layout = Layout(table, request)
    layout.code_ahead()
    given = request.columns.annotator
    layout.assign("annotator", table.column(given) if given else None)
    reserved = reserve_questions(layout)
    certain = bool(given) or _find_annotator(layout)
    if not certain and not request.columns.by:
        layout.assign("annotator", next(iter(layout.named(*names.USER_NAMES)), None))
    if "annotator" not in layout.roles:
        return None
    find_items(layout)
    if not certain and (layout.item is None or not _has_rival_votes(layout, layout.item)):
        return None
    if layout.item is None:
        raise layout.ambiguous("No column names the item.", "--item COL or --text COL")
    return submission_rows(layout, reserved, "one row per vote")


def _find_annotator(layout: Layout) -> bool:
    found = [c for c in layout.free if name_key(c) in _ANNOTATOR_KEYS and layout.distinct(c)]
    if not found:
        return False
    # Beside annotator_1 and annotator_2, "reviewer" is one more column of labels.
    numbered = [names.words(column) for column in layout.free]
    if sum(len(w) == 2 and w[0] in names.PEOPLE and w[1].isdigit() for w in numbered) > 1:
        return False
    best = max(found, key=lambda c: (layout.distinct(c), names.words(c)[-1] != "id"))
    for other in found:
        if departures(layout.cells(other), layout.cells(best)).size:
            cause = f"The annotator could be in {listing(found)}."
            raise layout.ambiguous(cause, "--annotator COL")
    layout.assign("annotator", best)
    return True


def _has_rival_votes(layout: Layout, item: str) -> bool:
    """Tell annotators from the texts' authors: they share items, and each has several."""
    user, rows = layout.roles["annotator"], len(layout.table.frame)
    rivals = departures(layout.cells(user), layout.cells(item))
    return 5 * rivals.size >= rows and 4 * layout.distinct(user) <= 3 * rows


def find_items(layout: Layout) -> None:
    layout.find_item()
    if layout.item is None:
        # Crowdsourcing data sets call an item a question.
        layout.assign("id", next(iter(layout.named("question", "subject", "image", "doc")), None))


def submission_rows(layout: Layout, reserved: list[str], form: str, by: str = "") -> FileVotes:
    """Read the answers and details of a table whose item and annotator are settled."""
    layout.find_details()
    asked = _question_column(layout)
    statuses = _statuses(layout)
    questions = find_questions(layout, reserved)
    if not questions:
        raise layout.ambiguous("No column looks like a column of labels.", "--label COL")
    if asked and len(questions) > 1:
        cause = f"The answer to {asked!r} could be in {listing(questions)}."
        raise layout.ambiguous(cause, "one --label COL")
    layout.taken.update(questions)
    answers = _spread(layout, asked, questions[0]) if asked else layout.answers(questions)
    layout.find_attributes()
    rows = layout.rows()
    if by:
        rows["annotator"] = repeated(by, len(rows))
    part = layout.finish(form, rows, answers)
    if statuses is not None:
        usual = part.rows["status"].astype(object)
        part.rows["status"] = pd.Categorical(usual.mask(pd.notna(statuses), statuses))
    part.one_answer_a_row = bool(asked)
    return part


def _question_column(layout: Layout) -> str | None:
    """Find a column that says which question each row answers."""
    for column in layout.named(*names.QUESTION_NAMES):
        cells = layout.cells(column)
        several = layout.item and departures(cells, layout.cells(layout.item)).size
        if len(cells.categories) == 1 or (several and len(cells.categories) <= _MOST_QUESTIONS):
            layout.taken.add(column)
            return column
        if several:
            cause = f"The column {column!r} has too many values to name questions."
            raise layout.ambiguous(cause, f"--item {column!r} if they are the items")
    return None


def _spread(layout: Layout, asked: str, label: str) -> pd.DataFrame:
    questions, labels = layout.cells(asked), layout.cells(label)
    spellings = {name_key(name): normalise(name) for name in reversed(questions.categories)}
    questions = renamed(questions, [spellings[name_key(name)] for name in questions.categories])
    if (orphans := np.flatnonzero(pd.isna(questions) & pd.notna(labels))).size:
        row = layout.table.frame.index[orphans[0]]
        raise layout.table.error(f"The row has a label and no {asked!r}.", "Fill it in.", row)
    layout.reading.append(
        f"questions from {asked!r} ({listing(questions.categories)}), labels from {label!r}"
    )
    return pd.DataFrame(
        {
            name: only(labels, questions.codes == code).remove_unused_categories()
            for code, name in enumerate(questions.categories)
        }
    )


def _statuses(layout: Layout) -> pd.Series | None:
    """Return the status of each row that says that it is no vote."""
    found = None
    for column in layout.named("status", "assignment_status", "skip", "skipped", "was_cancelled"):
        cells = layout.cells(column)
        keys = [label_key(cell) for cell in cells.categories]
        if "status" in name_key(column):
            meanings = [_STATUSES.get(key) for key in keys]
        else:
            meanings = [None if key in NOT_TICKED else submissions.SKIPPED for key in keys]
        if any(meanings):
            layout.taken.add(column)
            layout.reading.append(f"{column!r} marks rows that are no votes")
            marked = pd.Series(renamed(cells, meanings)).astype(object)
            found = marked if found is None else found.fillna(marked)
    return found


_LISTS = ("annotations", "annotators", "votes", "judgments", "judgements", "ratings", "labels")
_PEOPLE = ("annotators", "annotator_ids", "workers", "worker_ids", "raters", "rater_ids")


def read_nested(table: Table, request: Request) -> FileVotes | None:
    """Read a list of objects, labels by annotator, or lists of annotators and of labels."""
    if request.columns.annotators:
        return None
    found = {table.find(name) for name in (*_LISTS, *_PEOPLE, "answers", "responses")}
    lists = {
        c: cells for c in table.frame.columns if c in found and (cells := _parsed(table.frame[c]))
    }
    for column, cells in lists.items():
        sample = next(cell for cell in cells if cell)
        if isinstance(sample, dict) or isinstance(sample[0], dict):
            votes = [_objects(cell) for cell in cells]
            return _read_votes(table, request, [column], votes)
    people = table.find(*_PEOPLE)
    labels = next((column for column in lists if column != people), None)
    if people is None or people not in lists or labels is None:
        return None
    for row, who, what in zip(table.frame.index, lists[people], lists[labels], strict=True):
        if len(who) != len(what):
            cause = f"The row has {len(who)} annotators and {len(what)} labels."
            raise table.error(cause, "Give one label for each annotator.", row)
    votes = [
        [{"annotator": name, "label": label} for name, label in zip(who, what, strict=True)]
        for who, what in zip(lists[people], lists[labels], strict=True)
    ]
    return _read_votes(table, request, [people, labels], votes)


def _parsed(cells: pd.Series) -> list[Any] | None:
    if not cells.str.startswith(("[", "{")).any():
        return None
    try:
        parsed = [orjson.loads(cell or "[]") for cell in cells]
    except orjson.JSONDecodeError:
        return None
    return parsed if any(parsed) and all(isinstance(one, list | dict) for one in parsed) else None


def _objects(cell: Any) -> list[dict[str, Any]]:
    if isinstance(cell, list):
        return [vote if isinstance(vote, dict) else {"label": vote} for vote in cell]
    sizes = {len(value) if isinstance(value, list) else -1 for value in cell.values()}
    if len(sizes) == 1 and -1 not in sizes and any(map(names.is_answer, cell)):
        # The Hub holds a list of objects as one object of lists.
        return [dict(zip(cell, row, strict=True)) for row in zip(*cell.values(), strict=True)]
    return [
        {"annotator": name, **(vote if isinstance(vote, dict) else {"label": vote})}
        for name, vote in cell.items()
    ]


def _read_votes(
    table: Table, request: Request, columns: list[str], votes: list[list[dict[str, Any]]]
) -> FileVotes | None:
    rows = table.frame.index.repeat([len(own) for own in votes])
    cells = [
        {key: cell_text(value) for key, value in vote.items()} for own in votes for vote in own
    ]
    inner = pd.DataFrame(cells, index=rows, dtype=object).fillna("")
    # The row's own label is gold, and its id is the item's.
    inner = inner.rename(columns={"id": "vote_id"})
    outer = table.frame.drop(columns=[*columns, *table.frame.columns.intersection(inner.columns)])
    frame = outer.loc[rows].assign(**{str(name): inner[name].to_numpy() for name in inner})
    notes = [*table.notes, f"the votes are listed under {columns[-1]!r}"]
    return read(replace(table, frame=frame, notes=notes), request)
