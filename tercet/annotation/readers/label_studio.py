"""Label Studio's full JSON: exports, snapshots and pages of the task list."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tercet.annotation.readers import names
from tercet.annotation.readers.codes import coded, departures
from tercet.annotation.readers.label_studio_tasks import Entry, task_entries
from tercet.annotation.readers.layout import Layout
from tercet.annotation.readers.part import Part, Request, VoteFile
from tercet.annotation.readers.times import parse_times
from tercet.core.errors import InputError, counted, listing
from tercet.core.kinds import encode_choices
from tercet.core.submissions import ANSWERED, DRAFT, OVERWRITTEN, PREDICTION
from tercet.core.tables.documents import records_table
from tercet.core.text import name_key

_MEND = "Export the project again as JSON, and leave the file as it is."


def read(file: VoteFile, request: Request) -> Part | None:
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
        layout.reading.append(
            f"controls that are no Choices, Taxonomy or Rating are passed over: {listing(others)}"
        )
    part = layout.part(f"Label Studio JSON with {counted(len(tasks), 'task')}", rows, answers)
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
    table = records_table([task["data"] for task in tasks], None, [], file.path)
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
    shown = [
        column
        for column in layout.free
        if column in prose or (names.is_subject(column) and not names.is_aside(column))
    ]
    if text and not any(departures(layout.cells(c), layout.cells(text)).size for c in shown):
        return False
    rows["id"] = tasks
    layout.reading.append("items are told apart by task number")
    return True


def as_cell(values: Sequence[str]) -> str:
    return encode_choices(values) if len(values) > 1 else "".join(values)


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


def _warn(part: Part, document: Any, tasks: int, request: Request) -> None:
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
