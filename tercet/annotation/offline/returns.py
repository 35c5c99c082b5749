"""Reads a round's sheets and MTurk results back, matching each row to its assignment by uid."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from tercet.annotation.offline.mturk import ITEMS_PER_HIT
from tercet.annotation.readers.mturk import assignment_status
from tercet.annotation.readers.times import parse_times
from tercet.annotation.rounds.briefing import read_answer, shown_text
from tercet.annotation.rounds.intake import Work
from tercet.core.choices import split_choices
from tercet.core.errors import listing
from tercet.core.scheme import Question, Scheme
from tercet.core.submissions import ANSWERED, EMPTY, SKIPPED
from tercet.core.tables import Table
from tercet.core.text import label_key, letters_key
from tercet.study.assignments import Assignment
from tercet.study.folder import Study
from tercet.study.items import read_texts
from tercet.study.rounds import read_rounds, round_scheme

_UID = re.compile(r"u[0-9a-f]{14}")

_SKIPS = dict.fromkeys(("yes", "y", "x", "1", "true", "skip"), True)
_SKIPS |= dict.fromkeys(("", "no", "n", "0", "false"), False)


def is_uid(cell: object) -> bool:
    return bool(_UID.fullmatch(str(cell).strip()))


def uid_column(table: Table) -> str | None:
    """Return the column of opaque ids, if this table came from a round."""
    column = table.find("uid", "Input.uid_1")
    return column if column and any(map(is_uid, table.frame[column])) else None


class Returns:
    """Reads tables against a study's assignments."""

    def __init__(self, study: Study, assignments: Mapping[str, Assignment]) -> None:
        self._assignments = assignments
        self._rounds = {one.id: one for one in read_rounds(study) if one.kind != "imported"}
        self._schemes = {key: round_scheme(study, one) for key, one in self._rounds.items()}
        self._texts = read_texts(study)
        self.only_commented: list[str] = []

    def _assignment(self, table: Table, row: int, uid: str) -> Assignment:
        if uid.strip() not in self._assignments:
            raise table.error(
                f"The uid {uid!r} belongs to no round of this study.",
                "Import the file into the study that made it, with its uid column unchanged.",
                row,
            )
        return self._assignments[uid.strip()]

    def sheet(self, table: Table) -> Iterator[Work]:
        """Yield the rows that have been filled in."""
        if table.find("annotation_id"):
            raise table.error(
                "This export of a round's project hides skips and who changed what.",
                "Use `tercet round pull`, or export the project as JSON.",
            )
        uid, text = table.column("uid"), table.column("text")
        columns: dict[int, dict[str, str]] = {}
        names = {one.name for scheme in self._schemes.values() for one in scheme.questions}
        answers = [column for name in names if (column := table.find(name))]
        for row, cells in table.frame.to_dict("index").items():
            if not is_uid(cells[uid]) and not cells[text].strip():
                if any(cells[column].strip() for column in answers):
                    raise table.error(
                        "This row has answers and no item. If the answers were pasted or moved "
                        "a row too low, those above stand beside the wrong texts.",
                        "Move them back, restore the row's uid and text, or delete the row.",
                        row,
                    )
                continue
            assignment = self._assignment(table, row, cells[uid])
            expected = self._texts.get(assignment.item, cells[text])
            if not any(_same_text(one, cells[text]) for one in (expected, shown_text(expected))):
                raise table.error(
                    "The text is not the one that belongs to this uid, so the answers cannot be "
                    "trusted. One column may have been sorted without the others.",
                    f"Undo that, or put the text back: {expected[:80]!r}.",
                    row,
                )
            scheme = self._schemes[assignment.round]
            if assignment.round not in columns:
                questions = {one.name: table.column(one.name) for one in scheme.questions}
                columns[assignment.round] = _columns(table, scheme, "{}") | questions
            work = _read(table, row, cells, columns[assignment.round], scheme, assignment)
            is_ruling = self._rounds[assignment.round].kind == "adjudication"
            if is_ruling and work.status == ANSWERED and not work.comment:
                raise table.error("This ruling has no reason.", "Write one under comment.", row)
            if work.status != EMPTY or is_ruling:  # clearing a row takes its ruling back
                yield work
            if work.status == EMPTY and work.comment:
                self.only_commented.append(f"{table.path.name}:{row}")

    def mturk(self, table: Table) -> Iterator[Work]:
        """Yield each worker's submission on each of a HIT's items."""
        worker, source_id = table.column("WorkerId"), table.column("AssignmentId")
        statuses, times = (
            assignment_status(table),
            parse_times(table.frame[table.column("SubmitTime")]),
        )
        seconds = pd.to_numeric(table.frame[table.column("WorkTimeInSeconds")], errors="coerce")
        uids = [table.column(f"Input.uid_{slot}") for slot in range(1, ITEMS_PER_HIT + 1)]
        if not any(re.fullmatch(r"(?i)Answer\.[\w-]+_\d+", name) for name in table.frame):
            raise table.error(
                "These results do not have the fields of Tercet's layout.",
                "Publish the batch with the round's layout.html as it is.",
            )
        columns: dict[tuple[int, int], dict[str, str]] = {}
        for row, cells in table.frame.to_dict("index").items():
            if not cells[worker].strip():
                raise table.error("This row has no WorkerId.", "Download the results again.", row)
            used = {slot: cells[uid] for slot, uid in enumerate(uids, 1) if cells[uid] != "none"}
            for slot, uid in used.items():
                assignment = self._assignment(table, row, uid)
                scheme, key = self._schemes[assignment.round], (assignment.round, slot)
                if key not in columns:
                    columns[key] = _columns(table, scheme, f"Answer.{{}}_{slot}")
                work = _read(table, row, cells, columns[key], scheme, assignment)
                yield replace(
                    work,
                    annotator=cells[worker].strip(),
                    status=work.status if statuses[row] == ANSWERED else statuses[row],
                    source_id=cells[source_id],
                    submitted_at=None if pd.isna(times[row]) else times[row].isoformat(),
                    seconds=seconds[row] / len(used),
                )


def _same_text(expected: str, found: str) -> bool:
    """Saving can cut a long text, and turn what an encoding lacks into question marks."""
    if letters_key(expected) == letters_key(found) or (
        len(found) > 30_000 and found[:999] in expected
    ):
        return True
    pairs = zip(expected.strip(), found.strip(), strict=False)
    return "?" in found and all(a == b or (b == "?" and not a.isascii()) for a, b in pairs)


def _columns(table: Table, scheme: Scheme, pattern: str) -> dict[str, str]:
    """Find the column of each field. MTurk leaves out those that nobody filled in."""
    names = [*(question.name for question in scheme.questions), "skip", "comment"]
    return {name: column for name in names if (column := table.find(pattern.format(name)))}


def _read(
    table: Table,
    row: int,
    cells: Mapping[str, str],
    columns: Mapping[str, str],
    scheme: Scheme,
    assignment: Assignment,
) -> Work:
    given = {name: cells[column].strip() for name, column in columns.items()}
    given = {name: cell for name, cell in given.items() if cell not in ("", "{}")}
    skip = _SKIPS.get(label_key(given.get("skip", "")))
    if skip is None:
        raise table.error(f"{given['skip']!r} is under skip.", "Write yes, or nothing.", row)
    answers = {
        question.name: _label(table, row, question, given[question.name])
        for question in scheme.questions
        if question.name in given and not skip
    }
    status = SKIPPED if skip else ANSWERED if answers else EMPTY
    return Work(assignment, assignment.account, status, answers, given.get("comment", ""))


def _label(table: Table, row: int, question: Question, cell: str) -> str:
    label = question.canonical(cell)
    if label is None and question.kind == "multiple":
        label = read_answer(question, split_choices(cell))
    if label is None:
        raise table.error(
            f"{cell!r} is no answer to {question.name!r}.",
            f"Change it to one of {listing(question.labels, 20)}.",
            row,
        )
    return label
