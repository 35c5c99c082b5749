"""Tables with one row per annotator and a column for each item, as surveys give them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tercet.core.errors import listing
from tercet.core.submissions import ANSWERED, DRAFT
from tercet.core.text import name_key
from tercet.formats.tables import Table
from tercet.formats.tables.header import is_unnamed
from tercet.formats.tables.table import TEXT_NAMES, ends_sentence, is_prose
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import coded, only, stacked
from tercet.formats.votes.column_names import ONLY_QUESTION
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.plain.shared_labels import holds_labels, largest_group
from tercet.formats.votes.plain.slots import COPY, is_question, marked_slots
from tercet.formats.votes.unclear import Choice

_RESPONDENTS = ("prolific_pid", "email_address", "response_id", *names.USER_NAMES)
_TIMES = ("timestamp", "recorded_date", "end_date", "completion_time", "start_date", "start_time")
_QUALTRICS_OWN = {
    *("status", "ipaddress", "progress", "durationinseconds", "finished", "externalreference"),
    *("recipientlastname", "recipientfirstname", "recipientemail", "locationlatitude"),
    *("locationlongitude", "distributionchannel", "userlanguage", "qrecaptchascore"),
}
_CONSENT = re.compile(r"\bconsent\b|agree to (take part|participate)", re.IGNORECASE)
# A row of a grid, as Google Forms and Qualtrics head it.
_GRIDS = (re.compile(r"(.*?) ?\[(.+)\]", re.DOTALL), re.compile(r"(.+?[?:.]) - (.+)", re.DOTALL))


class Heading(NamedTuple):
    """What a column holds: everybody's answers to one question about one item."""

    column: str
    question: str
    item: str
    text: str = ""


def read(table: Table, request: Request) -> FileVotes | None:
    given = request.columns
    if not given.item_columns and (request.names_layout or given.item or given.text or given.by):
        return None
    layout = Layout(table, request)
    if given.item_columns:
        columns = list(dict.fromkeys(map(table.column, given.item_columns)))
        layout.taken.update(columns)
        _find_people(layout)
        return _read(layout, [_heading(table, column, columns) for column in columns])
    if table.find(*TEXT_NAMES, *names.ITEM_NAMES) and not table.captions:
        return None
    _find_people(layout)
    headings = _find_items(layout)
    return _read(layout, headings) if len({one.item for one in headings}) > 1 else None


def _find_people(layout: Layout) -> None:
    given = layout.request.columns.annotator
    named = [column for column in layout.free if names.is_annotator_column(column)]
    filled = [c for c in named + layout.named(*_RESPONDENTS) if not layout.cells(c).isna().any()]
    layout.assign("annotator", layout.table.column(given) if given else next(iter(filled), None))
    layout.assign("submitted_at", next(iter(layout.named(*_TIMES)), None))


def _find_items(layout: Layout) -> list[Heading]:
    """Return the columns of items, or none if the table has another layout."""
    table, who = layout.table, layout.roles.get("annotator")
    if who and 5 * layout.distinct(who) < 3 * len(table.frame):
        return []  # a person has many rows
    columns = [
        column
        for column in layout.free
        if not (is_unnamed(column) or name_key(column) in _QUALTRICS_OWN)
        if not _CONSENT.search(table.captions.get(column, column))
    ]
    headings = [_heading(table, column, columns) for column in columns]
    plain = {one.column for one in headings if not (one.question or one.text)}
    of_items = [*layout.id_columns(), *plain.intersection(layout.prose_about_items())]
    if not table.captions and not all(map(layout.is_unique, of_items)):
        return []  # an item has several rows
    sizes = Counter(one.question for one in headings)
    patterned = [one for one in headings if one.question and sizes[one.question] > 1]
    if not any(map(names.is_answer, columns)):  # sentence1, sentence2 and label are one item
        numbered = [one for one in headings if not one.question and names.names_an_item(one.column)]
        if 2 * len(largest_group(layout, [one.column for one in numbered])) > len(numbered):
            patterned += numbered
    worded = [one for one in headings if not one.question and one.text]
    is_survey = bool(who or table.captions or "submitted_at" in layout.roles)
    if patterned and (is_survey or all(one.text or not one.question for one in patterned)):
        answered = [one for one in patterned if holds_labels(layout, one.column)]
        return [] if _has_texts(layout, answered) else answered
    if len(worded) > 1 and (is_survey or not any(one.text.endswith("?") for one in worded)):
        headings = worded
    elif not (table.captions or _has_one_row_each(layout, columns)):
        return []
    candidates = [
        one.column
        for one in headings
        if layout.distinct(one.column) and holds_labels(layout, one.column)
        if one.text or not (names.is_aside(one.column) or names.is_derived(one.column))
    ]
    group = largest_group(layout, candidates)
    rest = largest_group(layout, [column for column in candidates if column not in group])
    # With few people and many labels, an item may share no label with the others.
    forms = Counter(_form(one) for one in headings if one.column in group)
    alike = [one.column for one in headings if one.column in candidates and forms[_form(one)] > 1]
    group = alike if len(rest) < 3 and len(alike) > len(group) else group
    headings = [one for one in headings if one.column in group]
    untitled = [one.column for one in headings if not one.text]
    if _has_texts(layout, headings) or len(marked_slots(layout, untitled)) > 1:
        return []
    if len(rest) > 2:
        raise layout.ambiguous(
            f"Each row seems to be a person, and {listing(group, 3)} hold other labels than "
            f"{listing(rest, 3)}.",
            "--item-columns COL,COL, for one question at a time",
            *(Choice("For one question", {"item_columns": some}) for some in (group, rest)),
        )
    return headings


def _form(heading: Heading) -> str:
    """Tell a statement from a question, such as one on age, and ``s12`` from ``age``."""
    return heading.text[-1:] if heading.text else re.sub(r"\d+", "", heading.column)


def _has_one_row_each(layout: Layout, columns: Sequence[str]) -> bool:
    """Say whether each annotator has one row, and no column is headed as a question is."""
    who = layout.roles.get("annotator", "")
    asked = any(is_question(layout, one) or names.is_answer(one) for one in columns)
    return names.is_annotator_column(who) and layout.is_unique(who) and not asked


def _has_texts(layout: Layout, headings: Sequence[Heading]) -> bool:
    """A column of texts shows that the rows are items after all. A survey may ask for remarks."""
    own = {one.column for one in headings}
    prose = [c for c in layout.table.prose_columns() if c not in own and c not in layout.taken]
    return bool(prose) and not layout.roles and not layout.table.captions


def _heading(table: Table, column: str, columns: Sequence[str]) -> Heading:
    title = table.captions.get(column) or column
    for grid in _GRIDS:
        if row := grid.fullmatch(title):
            is_text = is_prose(row[2]) or ends_sentence(row[2])
            return Heading(column, row[1] or ONLY_QUESTION, row[2], row[2] * is_text)
    if (copy := COPY.fullmatch(column)) and copy[1] in columns:
        return Heading(column, copy[1], copy[2] or str(int(copy[3]) + 1))
    if f"{column} (2)" in columns or f"{column}.1" in columns:
        return Heading(column, column, "1")
    if list(table.captions.values()).count(title) > 1:  # one question under each item
        same = [c for c in table.captions if table.captions[c] == title]
        return Heading(column, title, str(same.index(column) + 1))
    is_text = is_prose(title) and (ends_sentence(title) or len(title.split()) > 4)
    return Heading(column, "", title if is_text else column, title * is_text)


def _read(layout: Layout, headings: Sequence[Heading]) -> FileVotes:
    table = layout.table
    layout.taken.update(one.column for one in headings)
    first = table.frame.columns[0]
    if "annotator" not in layout.roles and first in layout.free and layout.is_unique(first):
        layout.assign("annotator", first)
    people = layout.rows().drop(columns="id")
    if "annotator" not in people:
        # A time tells the respondents of two forms apart, where a row's number would not.
        time = layout.roles.get("submitted_at")
        marks = table.frame[time] if time and layout.is_unique(time) else table.frame.index
        people["annotator"] = coded([f"respondent {mark}" for mark in marks])
    channel = table.find("DistributionChannel")
    trial = table.frame[channel].isin(["preview", "test"]) if channel else [False] * len(people)
    people["status"] = coded([DRAFT if one else ANSWERED for one in trial])

    cells = stacked([layout.cells(one.column) for one in headings])
    given = np.flatnonzero(cells.codes >= 0)
    column, person = np.divmod(given, len(people))
    rows = people.take(person).reset_index(drop=True)
    rows["id"] = coded([one.item for one in headings]).take(column)
    if all(one.text for one in headings):
        rows["text"] = coded([one.text for one in headings]).take(column)
    asked = [one.question or ONLY_QUESTION for one in headings]
    questions = coded(asked if len(set(asked)) > 1 else [ONLY_QUESTION] * len(asked))
    answers = {
        name: only(cells[given], questions.codes[column] == code).remove_unused_categories()
        for code, name in enumerate(questions.categories)
    }
    layout.reading.append(f"items: {listing(dict.fromkeys(one.item[:40] for one in headings), 3)}")
    layout.reading.append(f"questions: {listing(answers, 12)}")
    part = layout.finish("one row per annotator", rows, pd.DataFrame(answers))
    return replace(part, local_ids="text" in rows, one_answer_a_row=len(answers) > 1)
