"""Tables with one row per vote, or per submission with a column for each question."""

import numpy as np
import pandas as pd

from tercet.annotation.readers import names
from tercet.annotation.readers.codes import departures, only, renamed, repeated
from tercet.annotation.readers.layout import Layout
from tercet.annotation.readers.part import Part, Request
from tercet.annotation.readers.questions import find_questions, reserve_questions
from tercet.annotation.readers.spelling import NOT_TICKED
from tercet.core import submissions
from tercet.core.errors import listing
from tercet.core.tables import Table
from tercet.core.text import label_key, name_key, normalise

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


def read(table: Table, request: Request) -> Part | None:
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
    layout.find_item(one_row_each=False)
    if layout.item is None:
        # Crowdsourcing data sets call an item a question.
        layout.assign("id", next(iter(layout.named("question", "subject", "image", "doc")), None))


def submission_rows(layout: Layout, reserved: list[str], form: str, by: str = "") -> Part:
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
    part = layout.part(form, rows, answers)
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
