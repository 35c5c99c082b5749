"""The Full report of a CrowdFlower, Figure Eight or Appen job: one row per judgment."""

from dataclasses import replace

import pandas as pd

from tercet.core.errors import counted
from tercet.core.submissions import ANSWERED, REJECTED
from tercet.formats.tables import Table
from tercet.formats.votes.exports.answers import Submission, as_cell, file_votes, records
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.unclear import NoAnnotators

_ROLES = {"id": "_unit_id", "source_id": "_id", "submitted_at": "_created_at"}
_TRUE = ("true", "t", "1", "yes")


def read(table: Table, request: Request) -> FileVotes | None:
    # Without their underscores these are any table's names.
    own = {name.strip().lower(): name for name in table.frame.columns if name.startswith("_")}
    if "_unit_id" not in own or request.columns.annotators:
        return None
    if "_worker_id" not in own:
        if "_trusted_judgments" not in own or request.columns.by:
            return None
        raise NoAnnotators(
            "This is CrowdFlower's or Appen's Aggregated report, which does not say who voted.",
            "Download the job's Full report.",
            path=table.path,
        )
    tests, tainted = (_is_true(table, own.get(name)) for name in ("_golden", "_tainted"))
    table = replace(table, frame=_with_plain_times(table.frame, own.get("_created_at"))[~tests])
    questions = _questions(table, request, own["_unit_id"])
    submissions = [
        Submission(
            row,
            cells[own["_worker_id"]],
            # Each ticked box has a line of the cell.
            {name: as_cell(list(filter(None, cells[name].splitlines()))) for name in questions},
            REJECTED if tainted[row] else ANSWERED,
        )
        for row, cells in records(table)
    ]
    left_out = {"on test questions": tests.sum(), "marked as tainted": (tainted & ~tests).sum()}
    votes = file_votes(
        table,
        request,
        "a CrowdFlower or Appen report",
        submissions,
        roles={role: own.get(name) for role, name in _ROLES.items()},
        own_columns=[*own.values(), *questions, *filter(_is_test_answer, table.frame.columns)],
        notes=[f"{counted(int(n), 'judgment')} {why} left out" for why, n in left_out.items() if n],
    )
    votes.server_ids = True
    return votes


def _is_true(table: Table, column: str | None) -> pd.Series:
    cells = table.frame[column] if column else pd.Series("", index=table.frame.index)
    return cells.str.strip().str.lower().isin(_TRUE)


def _is_test_answer(column: str) -> bool:
    return column.endswith(("_gold", "_gold_reason"))


def _with_plain_times(frame: pd.DataFrame, column: str | None) -> pd.DataFrame:
    """The reports put the month first, which no cell need show."""
    if column:
        times = pd.to_datetime(frame[column], format="%m/%d/%Y %H:%M:%S", errors="coerce")
        if times.notna().all():
            return frame.assign(**{column: times.astype(str)})
    return frame


def _questions(table: Table, request: Request, unit: str) -> list[str]:
    """The uploaded data is the same in all of a unit's rows, so whatever differs is an answer."""
    if request.columns.labels:
        return [table.column(label) for label in request.columns.labels]
    frame, scheme = table.frame, request.scheme
    columns = [name for name in frame if not name.startswith("_") and not _is_test_answer(name)]
    differing = frame.groupby(unit)[columns].nunique().gt(1).mean()
    # A text that was retyped in a row or two is still no answer.
    prose = table.prose_columns()
    differs = differing > [0.25 * (name in prose) for name in columns]
    # A hidden field that hands back the unit's own id has a column for test answers too.
    is_id = frame[columns].nunique() >= max(frame[unit].nunique(), 10)
    questions = [
        name
        for name in columns
        if differs[name]
        or (f"{name}_gold" in frame and not is_id[name])
        or (scheme and scheme.find(name))
    ]
    if not questions:
        raise table.error(
            "No two workers differ in any column, so answers cannot be told from uploaded data.",
            f"Name each question with --label COL. The columns are {table.column_list}.",
        )
    return questions
