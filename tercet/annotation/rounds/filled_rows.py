"""Reads answers from the rows of a table that came back, matching each to its assignment by uid."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from tercet.annotation.rounds.briefing import read_answer, read_briefing, read_written, shown_text
from tercet.annotation.rounds.intake import Work
from tercet.annotation.rounds.quoting import read_quoted
from tercet.annotation.rounds.recovery import CATCH_UP, find_assignments
from tercet.core.errors import listing
from tercet.core.items import Item
from tercet.core.scheme import Question
from tercet.core.spans import moved
from tercet.core.submissions import ANSWERED, EMPTY, SKIPPED
from tercet.core.text import label_key
from tercet.core.wording import Wording
from tercet.formats.tables import Table, file_format, read_json, read_tables
from tercet.study.folder import Study
from tercet.study.records.items import read_whole_items
from tercet.study.records.rounds import Assignment, read_rounds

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


def headings(wording: Wording) -> dict[str, str]:
    """Return the heading of each of a sheet's own columns."""
    return {
        "uid": "uid",
        "text": wording.sheet_text,
        "votes": wording.sheet_votes,
        "skip": wording.sheet_skip,
        "comment": wording.sheet_comment,
    }


class RowReader:
    """Reads rows against a study's assignments, which are given by uid.

    Attributes:
        left_out: each answer that could not be read, while the rest of its row could.
    """

    def __init__(self, study: Study, assignments: Mapping[str, Assignment]) -> None:
        self._study, self._assignments = study, assignments
        self.rounds = {one.id: one for one in read_rounds(study) if one.kind.is_assigned}
        self.briefings = {key: read_briefing(study, one) for key, one in self.rounds.items()}
        self.left_out: list[str] = []
        self._columns: dict[tuple[int, int, str], dict[str, str]] = {}

    @cached_property
    def items(self) -> dict[str, Item]:
        return read_whole_items(self._study)

    def recover(self, cells: Iterable[str], file: str) -> None:
        """Accept those of these uids that another copy of the study handed out."""
        uids = {cell.strip() for cell in cells if is_uid(cell)}
        if unknown := [uid for uid in uids if uid not in self._assignments]:
            found = find_assignments(self._study, unknown, file)
            self._assignments = {**self._assignments, **found}

    def assignment(self, table: Table, row: int, uid: str) -> Assignment:
        if uid.strip() not in self._assignments:
            raise table.error(
                f"The uid {uid!r} belongs to no round of this study.",
                "Import the file into the study that made it, with its uid column unchanged. If "
                f"this is that study, restored, {CATCH_UP}. Failing that, delete the uid column "
                "and import the file with --by NAME, and with --revisit too if it holds "
                "tie-breaks. Its votes then count outside the round and its pay sheet.",
                row,
            )
        return self._assignments[uid.strip()]

    def work(
        self, table: Table, row: int, cells: Mapping[str, str], assignment: Assignment, pattern: str
    ) -> Work:
        """Read one row. `pattern` makes a column's name of a question's, as ``Answer.{}`` does."""
        briefing = self.briefings[assignment.round]
        wording = briefing.wording
        if (key := (id(table), assignment.round, pattern)) not in self._columns:
            shown = {one.name: wording.name(one.name) for one in briefing.questions}
            shown |= {"skip": wording.sheet_skip, "comment": wording.sheet_comment}
            found = {name: table.find(pattern.format(heading)) for name, heading in shown.items()}
            self._columns[key] = {name: column for name, column in found.items() if column}
        given = {name: cells[column].strip() for name, column in self._columns[key].items()}
        given = {name: cell for name, cell in given.items() if cell not in ("", "{}")}
        skip = (_SKIPS | {label_key(wording.sheet_yes): True}).get(label_key(given.get("skip", "")))
        if skip is None:
            raise table.error(f"{given['skip']!r} is under skip.", "Write yes, or nothing.", row)
        answers = {}
        for question in (one for one in briefing.questions if one.name in given and not skip):
            cell = given[question.name]
            if question.behaviour.is_choice:
                answers[question.name] = _label(table, row, question, cell, wording)
                continue
            try:
                answers[question.name] = self._typed(question, cell, assignment.item, wording)
            except ValueError as error:
                fault = table.error(f"Under {question.name}: {error}", "", row)
                self.left_out.append(str(fault))
        status = SKIPPED if skip else ANSWERED if answers else EMPTY
        return Work(assignment, assignment.account, status, answers, given.get("comment", ""))

    def _typed(self, question: Question, cell: str, item: str, wording: Wording) -> str:
        if question.behaviour.is_written:
            return read_written(question, cell)
        if item not in self.items:  # it was withdrawn, and the work is still paid for
            return read_quoted(question, wording.nothing_marked, "", wording)
        text = self.items[item].text
        shown = shown_text(text)
        return moved(read_quoted(question, cell, shown, wording), shown, text)


def _label(table: Table, row: int, question: Question, cell: str, wording: Wording) -> str:
    none = label_key(wording.none_of_these)
    typed = [one for one in question.behaviour.typed(cell) if label_key(one) != none]
    label = question.canonical(cell) or read_answer(question, typed)
    if label is None:
        raise table.error(
            f"{cell!r} is no answer to {question.name!r}.",
            f"Change it to one of {listing(question.labels, 20)}.",
            row,
        )
    return label
