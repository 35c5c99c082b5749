"""Tables with one row per vote or submission."""

from itertools import permutations

import numpy as np
import pandas as pd

from tercet.core import submissions
from tercet.core.errors import listing
from tercet.core.text import label_key, name_key, normalise
from tercet.formats.tables import Table
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import (
    NOT_TICKED,
    above_chance,
    departures,
    only,
    renamed,
    repeated,
    together,
)
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.marked import NO_ANSWERS, is_marked
from tercet.formats.votes.questions import find_questions, label_choices, reserve_questions
from tercet.formats.votes.unclear import Choice

_MOST_TRIED = 8  # columns, when any of them could be the item or the annotator
_MOST_QUESTIONS = 200
_STATUSES = {
    "skip": submissions.SKIPPED,
    "cancelled": submissions.SKIPPED,
    **{name: name for name in (submissions.SKIPPED, submissions.REJECTED, submissions.DRAFT)},
    **{name: name for name in (submissions.RETRACTED, submissions.OVERWRITTEN)},
    **{name: name for name in (submissions.PREDICTION, submissions.INVALID)},
}


def read(table: Table, request: Request) -> FileVotes | None:
    if request.columns.annotators or request.columns.counts:
        return None
    layout = Layout(table, request)
    layout.code_ahead()
    if is_marked(table.frame.columns):
        layout.taken.update(NO_ANSWERS)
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
        choices = [
            Choice(f"If {column!r} names it", {"item": [column]})
            for column in layout.free[:_MOST_TRIED]
            if 2 * layout.distinct(layout.roles["annotator"]) <= len(table.frame)
            if 2 * layout.shared_votes([column]) >= len(table.frame) - layout.distinct(column) > 0
        ]
        raise layout.ambiguous("No column names the item.", "--item COL or --text COL", *choices)
    part = submission_rows(layout, reserved, "one row per vote")
    if "text" not in layout.roles and not request.columns.item:
        _stop_if_ids_start_again(layout, part)
    return part


def _stop_if_ids_start_again(layout: Layout, part: FileVotes) -> None:
    """Item 1 of one team's batch need not be item 1 of another's, and no text shows whether."""
    key, rows = layout.item_columns, len(layout.table.frame)
    labels = part.answers.iloc[:, 0].array.codes
    for column in [*layout.free, *filter(None, [layout.roles.get("source")])]:
        if not 1 < layout.distinct(column) <= rows / 4 or layout.request.is_derived(column):
            continue
        apart = together([layout.cells(one) for one in (*key, column)])
        if not 1.3 * layout.combinations(key) <= apart.max() + 1 <= rows / 2:
            continue
        whole = above_chance(layout.cells(layout.item or "").codes, labels)
        is_batch = name_key(column) in map(name_key, names.BATCH_NAMES)
        if is_batch or above_chance(apart, labels) > max(2 * whole, whole + 0.3):
            raise layout.ambiguous(
                f"The same ids under {listing(key)} come back under each value of {column!r}.",
                "--item COL",
                Choice("If the ids start again in each", {"item": [column, *key]}),
                Choice("If they are the same items", {"item": key}),
            )


def _find_annotator(layout: Layout) -> bool:
    found = [c for c in layout.free if names.is_annotator_column(c) and layout.distinct(c)]
    found = [column for column in found if not layout.request.is_meant(column)]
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
            choices = [Choice(f"If {c!r} says who voted", {"annotator": c}) for c in found]
            raise layout.ambiguous(cause, "--annotator COL", *choices)
    layout.assign("annotator", best)
    # Beside Ana and Ben, a "judge" with their labels may be one more of them.
    others = [c for c in layout.free if len(layout.free) > 2 and layout.distinct(best) <= 20]
    return sum(layout.labels(best) <= layout.labels(c) for c in others) < 2


def possible_readings(layout: Layout) -> list[Choice]:
    """Propose columns for the item and the annotator, where no header says which they are.

    Items come back, and no annotator has an item twice. That also holds for a text with several
    targets, so the user has to confirm it.
    """
    rows = len(layout.table.frame)
    columns = [*layout.item_columns[:1], *layout.free][:_MOST_TRIED]
    repeating = [column for column in columns if 1 < layout.distinct(column) <= 0.75 * rows]
    return [
        Choice(f"If {who!r} says who voted on {item!r}", {"item": [item], "annotator": who})
        for item, who in permutations(repeating, 2)
        if item == layout.item or (layout.item not in repeating and columns[2:])
        if item == layout.item or layout.distinct(who) <= 2 * layout.distinct(item)
        if layout.combinations([item, who]) >= 0.95 * rows
    ]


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
        cause = "No column looks like a column of labels."
        raise layout.ambiguous(cause, "--label COL", *label_choices(layout.free[:_MOST_TRIED]))
    if asked and len(questions) > 1:
        cause = f"The answer to {asked!r} could be in {listing(questions)}."
        raise layout.ambiguous(cause, "one --label COL", *label_choices(questions))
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
            items = Choice("If they are the items", {"item": [column]})
            raise layout.ambiguous(cause, "--item COL", items)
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
