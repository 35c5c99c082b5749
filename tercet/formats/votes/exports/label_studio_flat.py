"""Label Studio's JSON-MIN and CSV exports: one row for each annotation."""

from dataclasses import replace

import orjson
import pandas as pd

from tercet.core.kinds import KINDS, ORDINAL, SPANS, WRITTEN, Kind
from tercet.core.text import label_key
from tercet.formats.tables import Table
from tercet.formats.tables.span_cells import NOTHING_MARKED, offsets_cell
from tercet.formats.tables.table import TEXT_NAMES
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import coded, departures, renamed
from tercet.formats.votes.exports.answers import as_cell, has_place
from tercet.formats.votes.exports.label_studio import (
    LOOKED,
    identify_tasks,
    own_ids,
    pass_over,
    unknown_scheme,
)
from tercet.formats.votes.exports.label_studio_tasks import (
    chosen_values,
    marked_regions,
    typed_text,
)
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.questions import find_questions, reserve_questions

_JSON = ('{"', '[{"')
_HIDDEN = (
    "JSON-MIN and CSV exports hide skips, drafts and who last changed an annotation, so one "
    "that a colleague overwrote counts as its first author's. Export as JSON to see them."
)


def read(table: Table, request: Request) -> FileVotes | None:
    if request.columns.annotators or not all(map(table.find, ("annotation_id", "annotator", "id"))):
        return None
    if not table.find("lead_time") and not (table.find("created_at") and table.find("updated_at")):
        return None
    frame = table.frame
    annotated = frame[table.column("annotation_id")].ne("") | frame[table.column("annotator")].ne(
        ""
    )
    data_fields = _data_fields(table, frame[~annotated])
    frame, kinds, others = _unpacked(frame[annotated], data_fields, request)
    layout = Layout(replace(table, frame=frame), request)
    task = table.column("id")
    boxes = [column for column in frame if column.startswith(LOOKED)]
    layout.taken.update([task, *others, *boxes], layout.named("created_at", "agreement", "history"))
    layout.assign("annotator", table.column("annotator"))
    layout.assign("submitted_at", table.find("updated_at", "created_at"))
    reserved = reserve_questions(layout)
    layout.taken.update(kinds)
    clashes = _find_text(layout, task)
    if "id" not in layout.roles:
        layout.assign("id", next(iter(own_ids(layout, *names.ITEM_NAMES)), None))
    layout.find_details(["source_id", "seconds", "comment"])
    questions = _flat_controls(layout, task, reserved, data_fields)
    questions += (
        [] if request.columns.labels else [c for c in [*clashes, *kinds] if c not in questions]
    )
    pass_over(layout, others + [name for name in kinds if name not in questions], bool(questions))
    if not questions:
        raise layout.ambiguous("No column looks like a control's answers.", "--label COL")
    answers = layout.answers(questions)
    marks = [name for name, kind in kinds.items() if KINDS[kind].marks_text]
    answered = answers.notna().any(axis=1) | set(questions).issubset(marks)
    for name in set(marks).intersection(questions):
        # An annotation in which nothing was marked says nothing of that control.
        box = frame.get(LOOKED + name)
        looked = answered if box is None else box.ne("").to_numpy()
        cells = answers[name].astype(object)
        answers[name] = coded(cells.mask(looked & cells.isna(), NOTHING_MARKED).fillna(""))
    layout.find_attributes()
    rows = layout.rows()
    local = identify_tasks(layout, rows, layout.cells(task))
    people = rows["annotator"].array
    numbers = [key if (key := label_key(name)).isdigit() else None for name in people.categories]
    rows["user"] = renamed(people, numbers)
    rows["annotator"] = renamed(
        people, [None if n else p for n, p in zip(numbers, people.categories, strict=True)]
    )
    layout.reading += unknown_scheme(request)
    layout.warnings.append(_HIDDEN)
    part = layout.finish(
        f"Label Studio {'JSON-MIN' if table.unit == 'record' else 'CSV'}", rows, answers
    )
    part.kinds = {name: kind for name, kind in kinds.items() if name in questions}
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
    frame: pd.DataFrame, data_fields: set[str], request: Request
) -> tuple[pd.DataFrame, dict[str, Kind], list[str]]:
    """Turn JSON cells into answers. Also return the kinds that they show, and other controls."""
    kinds: dict[str, Kind] = {}
    others, unpacked = [], {}
    for column in frame.columns:
        if column in data_fields or not frame[column].str.startswith(_JSON).any():
            continue
        cells = coded(frame[column])
        found = [
            _answer(cell) if cell.startswith(_JSON) else (cell, None) for cell in cells.categories
        ]
        kind = next((kind for _, kind in found if kind), None)
        answers = [answer for answer, _ in found]
        if None in answers or (kind and not has_place(kind, column, request)):
            others.append(column)
            continue
        kinds |= {column: kind} if kind else {}
        unpacked[column] = (
            pd.Series(renamed(cells, answers), index=frame.index).astype(object).fillna("")
        )
    return frame.assign(**unpacked), kinds, others


def _answer(cell: str) -> tuple[str | None, Kind | None]:
    """Return the answer, or None for a control that is not read, and its kind unless a choice."""
    try:
        parsed = orjson.loads(cell)
        values = parsed if isinstance(parsed, list) else [parsed]
        if all(marked := list(map(marked_regions, values))):
            return offsets_cell(one for regions in marked for one in regions or ()), SPANS.name
        if None not in (typed := list(map(typed_text, values))):
            return "\n".join(filter(None, typed)), WRITTEN.name
        found = list(map(chosen_values, values))
    except (ValueError, TypeError, AttributeError):
        return None, None
    if None in found:
        return None, None
    answer = as_cell([value for chosen in found for value in chosen or ()])
    return answer, ORDINAL.name if "rating" in values[0] else None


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
