"""Label Studio's JSON-MIN and CSV exports, which have one row per annotation."""

from dataclasses import replace

import orjson
import pandas as pd

from tercet.annotation.readers import names
from tercet.annotation.readers.codes import coded, departures, renamed
from tercet.annotation.readers.label_studio import as_cell, identify_tasks, own_ids, unknown_scheme
from tercet.annotation.readers.label_studio_tasks import chosen_values
from tercet.annotation.readers.layout import Layout
from tercet.annotation.readers.part import Part, Request
from tercet.annotation.readers.questions import find_questions, reserve_questions
from tercet.core.errors import listing
from tercet.core.tables import Table
from tercet.core.tables.table import TEXT_NAMES
from tercet.core.text import label_key

_HIDDEN = (
    "JSON-MIN and CSV exports hide skips, drafts and who last changed an annotation, so one "
    "that a colleague overwrote counts as its first author's. Export as JSON to see them."
)


def read(table: Table, request: Request) -> Part | None:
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
    questions = _controls(layout, task, reserved, data_fields)
    questions += (
        [] if request.columns.labels else [c for c in clashes + ratings if c not in questions]
    )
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
    part = layout.part(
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


def _controls(layout: Layout, task: str, reserved: list[str], data_fields: set[str]) -> list[str]:
    """Tell controls from data fields by what differs between the annotations of one task."""
    by_task = replace(layout, roles={**layout.roles, "id": task}, taken=layout.taken | data_fields)
    if not layout.request.columns.labels:
        layout.taken -= data_fields.intersection(reserved)
        reserved = [column for column in reserved if column not in data_fields]
    return find_questions(by_task, reserved)
