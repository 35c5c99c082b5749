"""Label Studio's exports: full JSON, JSON-MIN and CSV."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import orjson
import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.submissions import ANSWERED, DRAFT, OVERWRITTEN, PREDICTION
from tercet.core.text import label_key, name_key
from tercet.formats.tables import Table
from tercet.formats.tables.documents import records_table
from tercet.formats.tables.table import TEXT_NAMES
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import coded, departures, renamed
from tercet.formats.votes.exports.answers import as_cell, only_spans
from tercet.formats.votes.exports.label_studio_tasks import Entry, chosen_values, task_entries
from tercet.formats.votes.file_votes import FileVotes, Request, VoteFile
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.questions import find_questions, reserve_questions
from tercet.formats.votes.times import parse_times

_MEND = "Export the project again as JSON, and leave the file as it is."


def read(file: VoteFile, request: Request) -> FileVotes | None:
    tasks = _tasks(file.document)
    if tasks is None:
        return None
    entries: list[Entry] = []
    positions: list[int] = []
    for position, task in enumerate(tasks):
        try:
            found = task_entries({**task, "data": dict(task["data"])})
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            fault = f"lacks {error}" if isinstance(error, KeyError) else "is not as exported"
            raise InputError(
                f"The task {fault}.", _MEND, path=file.path, row=f"record {position + 1}"
            ) from None
        entries += found
        positions += [position] * len(found)
    layout = _task_data(file, tasks, request)
    rows = layout.rows().take(positions).reset_index(drop=True)
    local = identify_tasks(layout, rows, coded([str(tasks[at].get("id", at)) for at in positions]))
    rows = rows.assign(**_details(entries))
    controls = _controls(entries, request, file)
    answers = pd.DataFrame(
        {name: coded([as_cell(one.answers.get(name, ())) for one in entries]) for name in controls}
    )
    layout.reading.append(f"questions: {listing(controls, 12)}")
    if others := list(dict.fromkeys(name for entry in entries for name in entry.passed_over)):
        if not controls:
            raise only_spans(file.path, "Label Studio", others)
        layout.reading.append(
            f"controls that are no Choices, Taxonomy or Rating are passed over: {listing(others)}"
        )
    part = layout.finish(f"Label Studio JSON with {counted(len(tasks), 'task')}", rows, answers)
    part.place = lambda row: None if row is None else f"task {tasks[row - 1].get('id', row)}"
    part.kinds = {name: "ordinal" for entry in entries for name in entry.ratings}
    part.local_ids, part.server_ids = local, True
    _warn(part, file.document, len(tasks), request)
    return part


def _tasks(document: Any) -> list[Any] | None:
    if isinstance(document, Mapping):
        document = document.get("tasks", document.get("results", [document]))
    if not isinstance(document, list):
        return None
    return document if any(map(_is_task, document[:20])) else None


def _is_task(task: object) -> bool:
    if not isinstance(task, Mapping) or not isinstance(task.get("data"), Mapping):
        return False
    return not task.keys().isdisjoint({"annotations", "completions", "total_annotations"})


def _task_data(file: VoteFile, tasks: Sequence[Any], request: Request) -> Layout:
    table = records_table([task["data"] for task in tasks], None, file.path)
    table = replace(table, frame=table.frame.reindex(range(1, len(tasks) + 1), fill_value=""))
    layout = Layout(table, request)
    shown = {
        result.get("to_name")
        for task in tasks[:200]
        for annotation in task.get("annotations") or ()
        for result in annotation["result"] or ()
    }
    if "text" not in layout.roles and len(shown) == 1:
        layout.assign("text", next(iter(layout.named(str(shown.pop()))), None))
    layout.find_text()
    if "id" not in layout.roles:
        layout.assign("id", next(iter(own_ids(layout, *names.ITEM_NAMES, "id")), None))
    if layout.item is None and len(layout.free) == 1:
        layout.assign("text", layout.free[0])
    layout.find_attributes()
    return layout


def own_ids(layout: Layout, *wanted: str) -> list[str]:
    """Return the data fields with these names that go with the text as an id does."""
    text = layout.roles.get("text")
    return [column for column in layout.named(*wanted) if not text or layout.settles(column, text)]


def identify_tasks(layout: Layout, rows: pd.DataFrame, tasks: pd.Categorical) -> bool:
    """Fall back on task numbers where the data does not tell items apart, and say if so."""
    if "id" in layout.roles:
        return False
    text = layout.roles.get("text")
    prose = layout.table.prose_columns()
    # One text may be put twice, with another context or target. An id or a date does not do that.
    shown = [column for column in layout.free if column in prose or _is_category(layout, column)]
    if text and not any(departures(layout.cells(c), layout.cells(text)).size for c in shown):
        return False
    rows["id"] = tasks
    layout.reading.append("items are told apart by task number")
    return True


def _is_category(layout: Layout, column: str) -> bool:
    """Say whether a field holds words, as a target does, unlike a number, an address or a file."""
    values = layout.cells(column).categories
    return not names.is_aside(column) and not values.str.contains(r"[\d/]").any()


def _details(entries: Sequence[Entry]) -> dict[str, object]:
    # A draft's address is not used: the same person would change names from export to export.
    emails = {entry.user: entry.email for entry in entries if entry.email and entry.status != DRAFT}
    annotators = [
        f"model {entry.user}".strip()
        if entry.status == PREDICTION
        else emails.get(entry.user, "")
        if entry.user
        else entry.email or ("unknown" if entry.status == DRAFT else "")
        for entry in entries
    ]
    return {
        "annotator": coded(annotators),
        "user": coded([entry.user if entry.status != PREDICTION else "" for entry in entries]),
        "status": coded([entry.status for entry in entries]),
        "source_id": coded([entry.source_id for entry in entries]),
        "submitted_at": parse_times(pd.Series([e.submitted_at for e in entries], dtype=str)),
        "seconds": np.array([entry.seconds for entry in entries], dtype=float),
        "comment": coded([entry.comment for entry in entries]),
    }


def _controls(entries: Sequence[Entry], request: Request, file: VoteFile) -> list[str]:
    answered = [entry for entry in entries if entry.status == ANSWERED]
    controls = list(dict.fromkeys(name for entry in answered for name in entry.answers))
    by_key = {name_key(name): name for name in controls}
    for label in request.columns.labels:
        if name_key(label) not in by_key:
            mend = f"The controls with answers are {listing(controls)}."
            raise InputError(f"There is no control {label!r}.", mend, path=file.path)
    return [by_key[name_key(label)] for label in request.columns.labels] or controls


def _warn(part: FileVotes, document: Any, tasks: int, request: Request) -> None:
    if (overwritten := np.flatnonzero(part.rows["status"] == OVERWRITTEN)).size:
        places = ", ".join(str(part.place(row)) for row in part.rows["row"].iloc[overwritten[:5]])
        part.warnings.append(
            f"Somebody other than its author changed {counted(overwritten.size, 'annotation')} "
            f"({places}). An overwritten annotation is nobody's vote."
        )
    total = document.get("total") if isinstance(document, Mapping) else None
    if isinstance(total, int) and total > tasks:
        part.warnings.append(f"This is one page of a task list: {tasks:,} of {total:,} tasks.")
    part.reading += unknown_scheme(request)


def unknown_scheme(request: Request) -> list[str]:
    if request.scheme:
        return []
    return [
        "an export carries no scheme, so without --scheme conditions and label order are "
        "unknown, and an answer left on a hidden question counts"
    ]


_HIDDEN = (
    "JSON-MIN and CSV exports hide skips, drafts and who last changed an annotation, so one "
    "that a colleague overwrote counts as its first author's. Export as JSON to see them."
)


def read_flat(table: Table, request: Request) -> FileVotes | None:
    if request.columns.annotators or not all(map(table.find, ("annotation_id", "annotator", "id"))):
        return None
    if not table.find("lead_time") and not (table.find("created_at") and table.find("updated_at")):
        return None
    frame = table.frame
    annotated = frame[table.column("annotation_id")].ne("") | frame[table.column("annotator")].ne(
        ""
    )
    data_fields = _data_fields(table, frame[~annotated])
    frame, ratings, others = _unpacked(frame[annotated], data_fields)
    layout = Layout(replace(table, frame=frame), request)
    task = table.column("id")
    layout.taken.update([task, *others], layout.named("created_at", "agreement", "history"))
    layout.assign("annotator", table.column("annotator"))
    layout.assign("submitted_at", table.find("updated_at", "created_at"))
    reserved = reserve_questions(layout)
    clashes = _find_text(layout, task)
    if "id" not in layout.roles:
        layout.assign("id", next(iter(own_ids(layout, *names.ITEM_NAMES)), None))
    layout.find_details(["source_id", "seconds", "comment"])
    questions = _flat_controls(layout, task, reserved, data_fields)
    questions += (
        [] if request.columns.labels else [c for c in clashes + ratings if c not in questions]
    )
    if not questions:
        if others:
            raise only_spans(table.path, "Label Studio", others)
        raise layout.ambiguous("No column looks like a control's answers.", "--label COL")
    answers = layout.answers(questions)
    layout.find_attributes()
    rows = layout.rows()
    local = identify_tasks(layout, rows, layout.cells(task))
    people = rows["annotator"].array
    numbers = [key if (key := label_key(name)).isdigit() else None for name in people.categories]
    rows["user"] = renamed(people, numbers)
    rows["annotator"] = renamed(
        people, [None if n else p for n, p in zip(numbers, people.categories, strict=True)]
    )
    if others:
        layout.reading.append(
            f"controls that are no Choices, Taxonomy or Rating are passed over: {listing(others)}"
        )
    layout.reading += unknown_scheme(request)
    layout.warnings.append(_HIDDEN)
    part = layout.finish(
        f"Label Studio {'JSON-MIN' if table.unit == 'record' else 'CSV'}", rows, answers
    )
    part.kinds = dict.fromkeys(ratings, "ordinal")
    part.local_ids, part.server_ids = local, True
    return part


def _data_fields(table: Table, untouched: pd.DataFrame) -> set[str]:
    """Return the columns that are certainly the task's data and no controls."""
    columns = list(table.frame.columns)
    fields = {column for column in columns if untouched[column].ne("").any()}
    fields |= {column for column in columns if column.startswith("_data_")}
    task, annotator, annotation = (
        columns.index(table.column(n)) for n in ("id", "annotator", "annotation_id")
    )
    # JSON-MIN writes the data, the task's id, the controls, and then who annotated.
    if table.unit == "record" and task < annotator == annotation - 1:
        fields.update(columns[:task])
    return fields


def _unpacked(
    frame: pd.DataFrame, data_fields: set[str]
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Turn JSON cells into answers. Also return the Rating controls and those of other types."""
    ratings, others, unpacked = [], [], {}
    for column in frame.columns:
        if column in data_fields or not frame[column].str.startswith(('{"', '[{"')).any():
            continue
        cells = coded(frame[column])
        answers = [_answer(cell) for cell in cells.categories]
        if None in answers:
            others.append(column)
            continue
        ratings += [column] if any('"rating"' in cell for cell in cells.categories) else []
        unpacked[column] = (
            pd.Series(renamed(cells, answers), index=frame.index).astype(object).fillna("")
        )
    return frame.assign(**unpacked), ratings, others


def _answer(cell: str) -> str | None:
    if not cell.startswith(('{"', '[{"')):
        return cell
    try:
        parsed = orjson.loads(cell)
        found = [chosen_values(one) for one in (parsed if isinstance(parsed, list) else [parsed])]
    except (ValueError, TypeError, AttributeError):
        return None
    return None if None in found else as_cell([value for values in found for value in values or ()])


def _find_text(layout: Layout, task: str) -> list[str]:
    """Find the text, and return a control that has the name of its field."""
    for name in TEXT_NAMES:
        if f"_data_{name}" in layout.free and "text" not in layout.roles:
            layout.assign("text", f"_data_{name}")
            return layout.named(name)
    layout.find_text()
    text = layout.roles.get("text")
    if text and 4 * departures(layout.cells(text), layout.cells(task)).size > layout.distinct(task):
        del layout.roles["text"]
        layout.warnings.append(
            f"A control is named {text!r}, like the text field, and this export holds its "
            "answers in place of the text. Export as JSON to keep both."
        )
        return [text]
    return []


def _flat_controls(
    layout: Layout, task: str, reserved: list[str], data_fields: set[str]
) -> list[str]:
    """Tell controls from data fields by what differs between the annotations of one task."""
    by_task = replace(layout, roles={**layout.roles, "id": task}, taken=layout.taken | data_fields)
    if not layout.request.columns.labels:
        layout.taken -= data_fields.intersection(reserved)
        reserved = [column for column in reserved if column not in data_fields]
    return find_questions(by_task, reserved)
