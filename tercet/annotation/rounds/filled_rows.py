"""Reads answers from the rows of a table that came back, matching each to its assignment by uid."""

import re
from collections.abc import Mapping
from pathlib import Path

from tercet.annotation.rounds.briefing import read_answer
from tercet.annotation.rounds.intake import Work
from tercet.core.errors import listing
from tercet.core.scheme import Question
from tercet.core.submissions import ANSWERED, EMPTY, SKIPPED
from tercet.core.text import label_key
from tercet.formats.tables import Table, file_format, read_json, read_tables
from tercet.study.folder import Study
from tercet.study.records.rounds import Assignment, read_rounds, round_scheme

_UID = re.compile(r"u[0-9a-f]{14}")
_SKIPS = dict.fromkeys(("yes", "y", "x", "1", "true", "skip"), True)
_SKIPS |= dict.fromkeys(("", "no", "n", "0", "false"), False)


def is_uid(cell: object) -> bool:
    return bool(_UID.fullmatch(str(cell).strip()))


def tables_with_uids(path: Path, name: str) -> list[Table]:
    """Return the file's tables whose column of this name holds a round's opaque ids."""
    if file_format(path) == "json":  # other documents need not be tables at all
        document = read_json(path)
        rows = document if isinstance(document, list) else []
        if not any(isinstance(row, dict) and is_uid(row.get(name)) for row in rows):
            return []
    return [
        table
        for table in read_tables(path)
        if (column := table.find(name)) and any(map(is_uid, table.frame[column]))
    ]


class RowReader:
    """Reads rows against a study's assignments, which are given by uid."""

    def __init__(self, study: Study, assignments: Mapping[str, Assignment]) -> None:
        self._assignments = assignments
        self.rounds = {one.id: one for one in read_rounds(study) if one.kind.is_assigned}
        self.schemes = {key: round_scheme(study, one) for key, one in self.rounds.items()}
        self._columns: dict[tuple[int, int, str], dict[str, str]] = {}

    def assignment(self, table: Table, row: int, uid: str) -> Assignment:
        if uid.strip() not in self._assignments:
            raise table.error(
                f"The uid {uid!r} belongs to no round of this study.",
                "Import the file into the study that made it, with its uid column unchanged.",
                row,
            )
        return self._assignments[uid.strip()]

    def work(
        self, table: Table, row: int, cells: Mapping[str, str], assignment: Assignment, pattern: str
    ) -> Work:
        """Read one row. `pattern` makes a column's name of a question's, as ``Answer.{}`` does."""
        questions = self.schemes[assignment.round].questions
        if (key := (id(table), assignment.round, pattern)) not in self._columns:
            names = [*(question.name for question in questions), "skip", "comment"]
            found = {name: table.find(pattern.format(name)) for name in names}
            self._columns[key] = {name: column for name, column in found.items() if column}
        given = {name: cells[column].strip() for name, column in self._columns[key].items()}
        given = {name: cell for name, cell in given.items() if cell not in ("", "{}")}
        skip = _SKIPS.get(label_key(given.get("skip", "")))
        if skip is None:
            raise table.error(f"{given['skip']!r} is under skip.", "Write yes, or nothing.", row)
        answers = {
            question.name: _label(table, row, question, given[question.name])
            for question in questions
            if question.name in given and not skip
        }
        status = SKIPPED if skip else ANSWERED if answers else EMPTY
        return Work(assignment, assignment.account, status, answers, given.get("comment", ""))


def _label(table: Table, row: int, question: Question, cell: str) -> str:
    label = question.canonical(cell) or read_answer(question, question.behaviour.typed(cell))
    if label is None:
        raise table.error(
            f"{cell!r} is no answer to {question.name!r}.",
            f"Change it to one of {listing(question.labels, 20)}.",
            row,
        )
    return label
