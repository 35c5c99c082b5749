"""Tables that name no annotator: one file or worksheet for each person."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.text import name_key, normalise, person_key
from tercet.formats.tables import Table
from tercet.formats.votes import column_names as names
from tercet.formats.votes.column_names import ONLY_QUESTION
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.plain import wide_table
from tercet.formats.votes.plain.long_table import possible_readings, submission_rows
from tercet.formats.votes.questions import find_questions, reserve_questions
from tercet.formats.votes.submissions import STAGE, rounds_from_names
from tercet.formats.votes.unclear import Choice, NoAnnotators, Unclear, offering

_COPY = re.compile(r"^copy of |[ _-]*(\(\d+\)|copy( \d+)?|v\d+|final|new|old|fixed|revised)$")


def read(tables: Sequence[Table], request: Request) -> list[FileVotes]:
    """Read the tables that no format claimed, or say that they show no annotators."""
    layouts = [_with_items(table, request) for table in tables]
    if request.columns.by:
        return _read_people(layouts, [request.columns.by] * len(tables))
    if parts := _models_beside_people(layouts):
        return parts
    splits = any(names.is_split(t.path.stem) or names.is_split(t.sheet or "") for t in tables)
    if not splits and _share_items(layouts):
        _stop_if_columns_are_people(layouts)
        parts = _read_people(layouts, _people(layouts))
        _stop_if_no_question_is_shared(parts)
        return parts
    parts = []
    for table, layout in zip(tables, layouts, strict=True):
        if (part := wide_table.read_by_content(table, request)) is None:
            raise offering(no_annotators(table), *possible_readings(layout), kind=NoAnnotators)
        parts.append(part)
    return parts


def _models_beside_people(layouts: Sequence[Layout]) -> list[FileVotes]:
    """Read a file that is named after a model, where people's votes come in another layout."""
    named = set(map(person_key, layouts[0].request.columns.models))
    models = [one for one in layouts if person_key(one.table.path.stem) in named]
    others = [one for one in layouts if person_key(one.table.path.stem) not in named]
    theirs = {name_key(column) for one in models for column in one.free}
    if not models or any(name_key(column) in theirs for one in others for column in one.free):
        return []
    wide = list(filter(None, (wide_table.read_by_content(o.table, o.request) for o in others)))
    if len(wide) < len(others):
        return []
    parts = _read_people(models, [one.table.path.stem for one in models])
    for part in parts:
        if wide and len(part.answers.columns) == 1:
            part.answers.columns = [ONLY_QUESTION]
            part.reading.append(f"that column is the question {ONLY_QUESTION!r}")
    return wide + parts


def _stop_if_no_question_is_shared(parts: Sequence[FileVotes]) -> None:
    """A table with a column for each person would read as one person with several questions."""
    for part in parts:
        others = {name_key(name) for one in parts if one is not part for name in one.answers}
        if len(part.answers.columns) > 1 and others.isdisjoint(map(name_key, part.answers)):
            raise part.error(
                f"No other table has the questions {listing(part.answers)}, so they may be people.",
                "If they are, add the other people's labels to this table as further columns. If "
                "they are questions, give them the same headers in every table.",
            )


def _stop_if_columns_are_people(layouts: Sequence[Layout]) -> None:
    """Tables with the same items are one person's each, unless their columns could be people."""
    try:
        parts = [wide_table.read_by_content(one.table, one.request) for one in layouts]
    except Unclear:
        return
    if (first := parts[0]) and all(parts):
        columns = first.rows["annotator"].cat.categories.tolist()
        raise layouts[0].ambiguous(
            "The annotators could be the columns, or each table could be one person's.",
            "--annotators COL,COL for the first, or --label COL for each question",
            Choice("If each table is one person's", {"labels": columns}),
            Choice("If the columns are people", {"annotators": columns}),
        )


def no_annotators(table: Table) -> NoAnnotators:
    return NoAnnotators(
        f"Nothing says who gave the labels. The columns are {table.column_list}.",
        "For one row per vote give --annotator COL --label COL. For one column per annotator, item "
        "or label give --annotators, --item-columns or --counts COL,COL. For one person's "
        "labels give --by NAME, or name everyone's files together.",
        path=table.path,
        row=table.place(),
    )


def _with_items(table: Table, request: Request) -> Layout:
    layout = Layout(table, request)
    try:
        layout.find_item()
    except InputError:
        if not request.columns.by:
            raise no_annotators(table) from None
        raise
    return layout


def _share_items(layouts: Sequence[Layout]) -> bool:
    """People label the same items. Parts of one data set do not."""
    role = "text" if all("text" in layout.roles for layout in layouts) else "id"
    if len(layouts) < 2 or not all(role in layout.roles for layout in layouts):
        return False
    items = [set(map(normalise, one.cells(one.roles[role]).categories)) for one in layouts]
    repeats = sum(map(len, items)) - len(set().union(*items))
    return 20 * repeats >= min(map(len, items))


def _people(layouts: Sequence[Layout]) -> list[str]:
    """Name each table's annotator after its worksheet, its file or its folder."""
    people = []
    stems = {layout.table.path.stem for layout in layouts}
    for layout in layouts:
        path = layout.table.path
        same_file = [other for other in layouts if other.table.path == path]
        if _share_items(same_file):
            name = layout.table.sheet or ""
        else:
            name = path.stem if len(stems) > 1 else path.resolve().parent.name
        people.append(STAGE.sub(" ", name).strip(" _-") or name)
    keys = set(map(person_key, people))
    _refuse_grid(layouts[0], keys)
    for layout, person in zip(layouts, people, strict=True):
        original = _COPY.sub("", person_key(person))
        if len(keys) == 1 or (original != person_key(person) and original in keys):
            raise layout.table.error(
                f"This looks like a second copy of the labels of {original!r}, who would count "
                "twice.",
                "Leave one copy out, or name each file or worksheet after its annotator.",
            )
    return people


def _refuse_grid(layout: Layout, people: set[str]) -> None:
    """ana_1, ana_2, ben_1 and ben_2 are two people with two tables each, and not four people."""
    halves = [re.fullmatch(r"(.+)[ _-]+([^ _-]+)", person) for person in people]
    first, last = ({match[n] for match in halves if match} for n in (1, 2))
    if all(halves) and min(len(first), len(last)) > 1 and len(first) * len(last) == len(people):
        raise layout.table.error(
            f"The names {listing(sorted(people))} look like several tables for each person.",
            "Give each table a column `annotator`, and head its labels with their question.",
        )


def _read_people(layouts: Sequence[Layout], people: Sequence[str]) -> list[FileVotes]:
    questions = _questions(layouts, people)
    parts = []
    for layout, person in zip(layouts, people, strict=True):
        if layout.item is None:
            raise layout.ambiguous("No column names the item.", "--item COL or --text COL")
        own = [column for column in map(layout.table.find, questions) if column]
        if questions and not own:
            cause = f"The other tables have labels under {listing(questions)}, and this has none."
            raise layout.table.error(cause, "Give its columns the same names.")
        layout.request = replace(
            layout.request, columns=replace(layout.request.columns, labels=own)
        )
        layout.reading.append(f"all by {person!r}")
        part = submission_rows(layout, reserve_questions(layout), "one annotator's labels", person)
        if layout.table.is_sheet and (scheme := layout.request.scheme):
            part.kinds = {c: one.kind for c in part.answers if (one := scheme.find(c))}
        if not part.answers.notna().any(axis=None):
            part.warnings.append("There are no labels in it yet.")
        parts.append(part)
    rounds_from_names(parts)
    _join_lone_questions(parts, people)
    return parts


def _join_lone_questions(parts: Sequence[FileVotes], people: Sequence[str]) -> None:
    """One person heads the column "label", another "answer", a third with their own name."""
    headers = [list(part.answers) for part in parts]
    if len({name_key(header[0]) for header in headers}) > 1 and all(
        len(header) == 1 and set(names.words(header[0])) <= names.ANSWERS | set(names.words(person))
        for header, person in zip(headers, people, strict=True)
    ):
        for part in parts:
            part.answers.columns = [ONLY_QUESTION]
            part.reading.append(f"that column is the question {ONLY_QUESTION!r}")


def _questions(layouts: Sequence[Layout], people: Sequence[str]) -> list[str]:
    """Stack the tables, so that answers show as the columns on which people differ."""
    first = layouts[0]
    if first.request.columns.labels or len(layouts) == 1:
        for label in first.request.columns.labels:
            if not any(layout.table.find(label) for layout in layouts):
                first.table.column(label)
        return list(first.request.columns.labels)
    role = "text" if all("text" in layout.roles for layout in layouts) else "id"
    spellings: dict[str, str] = {}
    frames = []
    for layout, person in zip(layouts, people, strict=True):
        common = {c: spellings.setdefault(name_key(c), c) for c in layout.free}
        frame = layout.table.frame[list(common)].rename(columns=common)
        frame = frame.loc[:, ~frame.columns.duplicated()]
        item = layout.table.frame[layout.roles[role]] if role in layout.roles else ""
        frames.append(frame.assign(**{"\0item": item, "\0annotator": person}))
    table = replace(first.table, frame=pd.concat(frames, ignore_index=True).fillna(""), fields={})
    columns = replace(first.request.columns, item=(), text=None, context=(), group=None)
    together = Layout(table, replace(first.request, columns=columns))
    together.assign("id", "\0item")
    together.assign("annotator", "\0annotator")
    reserved = reserve_questions(together)
    together.find_details()
    questions = find_questions(together, reserved)
    first.warnings += together.warnings
    return questions
