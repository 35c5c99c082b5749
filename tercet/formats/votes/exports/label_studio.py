"""Label Studio's full JSON export: tasks with their annotations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.kinds import KINDS, ORDINAL, SINGLE, SPANS, WRITTEN, Kind
from tercet.core.submissions import ANSWERED, DRAFT, EMPTY, OVERWRITTEN, PREDICTION
from tercet.core.text import name_key
from tercet.formats.tables.documents import records_table
from tercet.formats.tables.span_cells import offsets_cell
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import coded, departures
from tercet.formats.votes.exports.answers import as_cell, has_place, nothing_readable
from tercet.formats.votes.exports.label_studio_tasks import Entry, task_entries
from tercet.formats.votes.file_votes import FileVotes, Request, VoteFile
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.times import parse_times

# Tercet's own screen has a box with this prefix for each spans question: "I have marked them all".
LOOKED = "_marked_"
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
    kinds = _controls(entries, request, file)
    if kinds and not any(entry.answers or entry.written for entry in entries):
        # Where there is nothing to do but mark, handing in nothing is an answer.
        entries = [replace(e, status=ANSWERED) if e.status == EMPTY else e for e in entries]
    rows = rows.assign(**_details(entries))
    answers = pd.DataFrame(
        {name: coded(_cells(entries, name, kind)) for name, kind in kinds.items()}
    )
    layout.reading.append(f"questions: {listing(kinds, 12)}")
    used = (name for one in entries for name in (*one.passed_over, *one.spans, *one.written))
    pass_over(layout, [name for name in dict.fromkeys(used) if name not in kinds], bool(kinds))
    part = layout.finish(f"Label Studio JSON with {counted(len(tasks), 'task')}", rows, answers)
    part.place = lambda row: None if row is None else f"task {tasks[row - 1].get('id', row)}"
    part.kinds = kinds
    part.local_ids, part.server_ids = local, True
    _warn_of_overwriting(part)
    total = file.document.get("total") if isinstance(file.document, Mapping) else None
    if isinstance(total, int) and total > len(tasks):
        part.warnings.append(f"This is one page of a task list: {len(tasks):,} of {total:,} tasks.")
    part.reading += unknown_scheme(request)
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


def _controls(entries: Sequence[Entry], request: Request, file: VoteFile) -> dict[str, Kind]:
    """Return the controls to read, each with its kind of question."""
    kinds: dict[str, Kind] = {}
    for entry in entries:
        if entry.status == ANSWERED:
            kinds |= {name: kinds.get(name, SINGLE.name) for name in entry.answers}
            kinds |= dict.fromkeys(entry.ratings, ORDINAL.name)
            kinds |= dict.fromkeys(entry.spans, SPANS.name)
            kinds |= dict.fromkeys(entry.written, WRITTEN.name)
    ticked = [name.removeprefix(LOOKED) for name in kinds if name.startswith(LOOKED)]
    kinds = {name: kind for name, kind in kinds.items() if not name.startswith(LOOKED)}
    kinds |= dict.fromkeys(ticked, SPANS.name)
    by_key = {name_key(name): name for name in kinds}
    given = request.columns
    for label in (*given.labels, *given.spans):
        if name_key(label) not in by_key:
            mend = f"The controls with answers are {listing(kinds)}."
            raise InputError(f"There is no control {label!r}.", mend, path=file.path)
    if given.labels:
        named = [by_key[name_key(label)] for label in (*given.labels, *given.spans)]
        return {name: kinds[name] for name in named}
    return {name: kind for name, kind in kinds.items() if has_place(kind, name, request)}


def _cells(entries: Sequence[Entry], control: str, kind: Kind) -> list[str]:
    if not KINDS[kind].marks_text:
        return [
            one.written.get(control) or as_cell(one.answers.get(control, ())) for one in entries
        ]
    ticked = [LOOKED + control in one.answers for one in entries]
    looked = ticked if any(ticked) else [one.status == ANSWERED for one in entries]
    return [
        offsets_cell(one.spans.get(control, ())) if did or control in one.spans else ""
        for one, did in zip(entries, looked, strict=True)
    ]


def pass_over(layout: Layout, controls: Sequence[str], others_are_read: bool) -> None:
    if controls and not others_are_read:
        raise nothing_readable(layout.table.path, "Label Studio", controls)
    if controls:
        layout.reading.append(f"controls that are passed over: {listing(controls)}")


def _warn_of_overwriting(part: FileVotes) -> None:
    if (overwritten := np.flatnonzero(part.rows["status"] == OVERWRITTEN)).size:
        places = ", ".join(str(part.place(row)) for row in part.rows["row"].iloc[overwritten[:5]])
        part.warnings.append(
            f"Somebody other than its author changed {counted(overwritten.size, 'annotation')} "
            f"({places}). An overwritten annotation is nobody's vote."
        )


def unknown_scheme(request: Request) -> list[str]:
    if request.scheme:
        return []
    return [
        "an export carries no scheme, so without --scheme conditions and label order are "
        "unknown, and an answer left on a hidden question counts"
    ]
