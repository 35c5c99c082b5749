"""The results of an Amazon Mechanical Turk batch: one row per assignment."""

import re
from dataclasses import replace

import numpy as np
import orjson
import pandas as pd

from tercet.core.errors import counted
from tercet.core.kinds import encode_choices
from tercet.core.submissions import ANSWERED, EMPTY, REJECTED, SKIPPED
from tercet.core.text import label_key
from tercet.formats.tables import Table
from tercet.formats.tables.cells import cell_text
from tercet.formats.tables.table import TEXT_NAMES
from tercet.formats.votes import column_names as names
from tercet.formats.votes.codes import NOT_TICKED, coded
from tercet.formats.votes.exports.label_studio import own_ids
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout
from tercet.formats.votes.times import parse_times

INPUT = re.compile(r"input[. _]", re.IGNORECASE)
ANSWER = re.compile(r"answer[. _]", re.IGNORECASE)

_NUMBERED = re.compile(r"(.+?)[_-]?(\d+)(\.labels?)?")


def with_plain_answers(table: Table) -> pd.DataFrame:
    """Give each question one column, however the layout's form stored it."""
    frame = table.frame
    if packed := table.find("Answer.taskAnswers"):
        forms = [_form(cell, table, row) for row, cell in frame[packed].items()]
        unpacked = pd.DataFrame(forms, index=frame.index, dtype=object).fillna("")
        frame = frame.drop(columns=[packed, *frame.columns.intersection(unpacked.columns)])
        frame = pd.concat([frame, unpacked], axis=1)
    # Radio buttons and check boxes come as a true or false column for each option.
    options: dict[str, dict[str, str]] = {}
    for column in filter(ANSWER.match, frame.columns):
        question, _, option = column[len("Answer.") :].partition(".")
        if option and frame[column].str.lower().isin(["true", "false", ""]).all():
            options.setdefault(f"Answer.{question}", {})[option] = column
    for question, columns in options.items():
        cells = frame[list(columns.values())].map(str.lower).to_numpy()
        ticked = [
            [name for name, cell in zip(columns, row, strict=True) if cell == "true"]
            for row in cells
        ]
        shown = (cells != "").any(axis=1)
        if max(map(len, ticked)) > 1:
            answers = [
                encode_choices(one) if any_ else "" for one, any_ in zip(ticked, shown, strict=True)
            ]
        elif len(columns) == 1:
            answers = cells[:, 0].tolist()
        else:
            answers = ["".join(one) for one in ticked]
        frame = frame.drop(columns=list(columns.values())).assign(**{question: answers})
    return frame


def _form(cell: str, table: Table, row: int) -> dict[str, str]:
    fields = {}
    try:
        for form in orjson.loads(cell or "[]"):
            for name, value in form.items():
                for option, answer in value.items() if isinstance(value, dict) else [("", value)]:
                    fields[f"Answer.{name}.{option}".rstrip(".")] = cell_text(answer)
    except (ValueError, TypeError, AttributeError):
        cause = "The cell under Answer.taskAnswers is not the JSON that MTurk writes."
        raise table.error(cause, "Download the batch again.", row) from None
    return fields


def one_item_a_row(frame: pd.DataFrame, hit: str | None) -> tuple[pd.DataFrame, int]:
    """Split HITs with Input.text1, Input.text2... and an answer to each. Also count the items."""
    by_number: dict[int, dict[str, str]] = {}
    for column in frame.columns:
        if (INPUT.match(column) or ANSWER.match(column)) and (match := _NUMBERED.fullmatch(column)):
            by_number.setdefault(int(match[2]), {})[column] = match[1] + (match[3] or "")
    shapes = {frozenset(columns.values()) for columns in by_number.values()}
    names = shapes.pop() if len(shapes) == 1 else frozenset()
    if len(by_number) < 2 or not (any(map(INPUT.match, names)) and any(map(ANSWER.match, names))):
        return frame, 1
    if any(name in frame for name in names):
        return frame, 1
    shared = frame.drop(columns=[column for columns in by_number.values() for column in columns])
    pieces = []
    for number, columns in sorted(by_number.items()):
        piece = pd.concat([shared, frame[list(columns)].rename(columns=columns)], axis=1)
        if hit:
            piece[hit] += f"#{number}"
        pieces.append(piece[piece[list(filter(INPUT.match, names))].ne("").any(axis=1)])
    return pd.concat(pieces).sort_index(kind="stable"), len(by_number)


_DETAILS = {
    "annotator": "WorkerId",
    "source_id": "AssignmentId",
    "submitted_at": "SubmitTime",
    "seconds": "WorkTimeInSeconds",
}
_MOST_LABELS = 100


def assignment_status(table: Table) -> pd.Series:
    """Return ``rejected`` for work that was rejected or is marked for it, else ``answered``."""
    rejected = pd.Series(False, index=table.frame.index)
    if status := table.find("AssignmentStatus"):
        rejected |= table.frame[status].str.strip().str.lower() == REJECTED
    if marked := table.find("Reject"):
        rejected |= ~table.frame[marked].map(label_key).isin(NOT_TICKED)
    return pd.Series(np.where(rejected, REJECTED, ANSWERED), index=table.frame.index)


def read_assignment_facts(table: Table) -> pd.DataFrame:
    """Return each row's ``annotator``, ``source_id``, ``status``, ``time`` and ``seconds``."""
    cells = {role: table.frame[table.column(name)].str.strip() for role, name in _DETAILS.items()}
    if (nameless := cells["annotator"] == "").any():
        mend = "Download the results again."
        raise table.error("This row has no WorkerId.", mend, nameless.idxmax())
    return pd.DataFrame(cells).assign(
        status=assignment_status(table),
        time=parse_times(cells["submitted_at"]),
        seconds=pd.to_numeric(cells["seconds"], errors="coerce"),
    )


def read(table: Table, request: Request) -> FileVotes | None:
    if not table.find("WorkerId") or not table.find("HITId", "AssignmentId"):
        return None
    if not any(map(ANSWER.match, table.frame.columns)) and not table.find("AssignmentStatus"):
        return None
    frame, per_hit = one_item_a_row(with_plain_answers(table), table.find("HITId"))
    table = replace(table, frame=frame)
    layout = Layout(table, request)
    if per_hit > 1:
        layout.reading.append(f"each HIT holds {per_hit} items, which share its seconds")
    layout.taken.update(c for c in layout.free if not (INPUT.match(c) or ANSWER.match(c)))
    for role, column in _DETAILS.items():
        layout.assign(role, table.find(column))
    _find_item(layout)
    status = assignment_status(table).to_numpy()
    for column in layout.named("Answer.skip"):
        layout.taken.add(column)
        ticked = ~layout.table.frame[column].str.lower().isin(["", "false", "no", "0", "[]"])
        status = np.where(ticked & (status == ANSWERED), SKIPPED, status)
    remarks = layout.named(*(f"Answer.{name}" for name in names.DETAILS["comment"]))
    layout.assign("comment", next(iter(remarks), None))
    answers = layout.answers(_questions(layout))
    rows = layout.rows()
    if "seconds" in rows:
        rows["seconds"] /= per_hit
    blank = (status == ANSWERED) & answers.isna().all(axis=1).to_numpy()
    rows["status"] = coded(np.where(blank, EMPTY, status).tolist())
    if rejected := int((status == REJECTED).sum()):
        layout.reading.append(f"{counted(rejected, 'rejected assignment')} left out")
    part = layout.finish("an MTurk batch", rows, answers)
    part.short_names = {name: _short(name) for name in answers}
    part.server_ids = True
    return part


def _short(column: str) -> str:
    return re.sub(r"\.labels?$", "", column[len("Answer.") :])


def _find_item(layout: Layout) -> None:
    inputs = [column for column in layout.free if INPUT.match(column)]
    if "text" not in layout.roles:
        prose = [column for column in layout.table.prose_columns() if column in inputs]
        named = layout.named(*(f"Input.{name}" for name in TEXT_NAMES))
        texts = named[:1] or [c for c in prose if set(names.words(c)) & set(TEXT_NAMES)] or prose
        if len(texts) == 1:
            layout.assign("text", texts[0])
        elif texts:
            layout.reading.append("no text, as several inputs could hold it (see --text)")
    if "id" not in layout.roles:
        ids = own_ids(layout, *(f"Input.{name}" for name in (*names.ITEM_NAMES, "id")))
        layout.assign("id", ids[0] if ids else layout.table.find("HITId"))
    if layout.item is None:
        raise layout.ambiguous("No column names the item.", "--item COL or --text COL")
    layout.find_group()
    for role, usual in names.ATTRIBUTES.items():
        if role not in layout.roles and role != "group":
            layout.assign(role, next(iter(layout.named(*(f"Input.{n}" for n in usual))), None))


def _questions(layout: Layout) -> list[str]:
    given = layout.request.columns.labels
    if given:
        find = layout.table.find
        return [
            find(name, f"Answer.{name}", f"Answer.{name}.label", f"Answer.{name}.labels")
            or layout.table.column(name)
            for name in given
        ]
    scheme, prose = layout.request.scheme, layout.table.prose_columns()
    answers = [c for c in layout.free if ANSWER.match(c) and layout.distinct(c)]
    chosen = [
        column
        for column in answers
        if (scheme and scheme.find(_short(column)))
        or layout.cells(column).categories[0].startswith("[")
        or not (
            names.is_aside(column)
            or layout.distinct(column) > _MOST_LABELS
            or (column in prose and layout.is_unique(column))
        )
    ]
    if not chosen:
        raise layout.ambiguous("No answer column looks like a column of labels.", "--label COL")
    return chosen
