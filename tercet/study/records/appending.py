"""Appends the submissions that are news, as they were given.

What is stored never depends on who is taken for whom, so undoing an alias is exact.
"""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from tercet.core.submissions import (
    ANSWERED,
    PLANNED,
    REPLACING,
    RETRACTED,
    SECOND_LOOK,
    Submissions,
)
from tercet.study.folder import Study
from tercet.study.records.annotators import forgotten_among, register
from tercet.study.records.quotations import answer_blanker, withdrawn_texts
from tercet.study.records.repeats import RoundRows, Row
from tercet.study.records.rounds import Round
from tercet.study.store import now

_EPOCH = pd.Timestamp(0, tz="UTC")


COLUMNS = ", ".join(Row._fields)

# What it means when a person's first answer in a round comes back changed. It "corrects" the
# first answer, or is a "second look" beside it, or is one "if late": where it was made after the
# study held a colleague's answer, which could then have been discussed.
Change = Literal["corrects", "second look", "if late"]


@dataclass
class Appended:
    """What became of some submissions.

    Attributes:
        new: those that the study did not have.
        known: those that it had.
        changed: new ones that differ from the same person's earlier answers in the round.
        corrected: those of them that took the place of first answers.
        under_alias: new ones that took the place of answers under another of the person's names.
        second_looks: new ones that stand beside the first answers, and count for gold alone.
        reclassed: new ones that turn planned work into a revisit, or the reverse.
        stale: known ones that have been corrected or retracted since, and stay so.
        forgotten: those that were passed over, because the study has forgotten their annotator.
        items: the items of the new ones.
        rivals: the files of each two new ones that differ, where no time says which is later.
    """

    new: int = 0
    known: int = 0
    changed: int = 0
    corrected: int = 0
    under_alias: int = 0
    second_looks: int = 0
    reclassed: int = 0
    stale: int = 0
    forgotten: int = 0
    items: frozenset[str] = frozenset()
    rivals: list[tuple[str, str]] = field(default_factory=list)


def add_submissions(
    study: Study,
    round_: Round,
    submissions: Submissions,
    *,
    change: Change = "corrects",
    again: bool = False,
    old_files: Collection[str] = (),
) -> Appended:
    """Append the submissions that are news. Items are ids; labels are in the scheme's spelling.

    An answer can be changed and changed back. But a file that only repeats itself does not undo
    what has corrected it since, unless `again`.

    Args:
        old_files: the names of the files that may be copies of ones imported earlier.
    """
    with study.store.writing() as db:
        wanted = _without_forgotten(study, submissions)
        incoming, moment = _rows(study, wanted), now()
        query = f"SELECT recorded_at, {COLUMNS} FROM submissions WHERE round = ? ORDER BY id"
        stored = RoundRows(study, [(at, Row(*row)) for at, *row in db.execute(query, (round_.id,))])
        if change == "second look" and not any(map(stored.needs_second_look, incoming)):
            change = "corrects"
        last = {row[:2]: row for row in incoming if row.status in REPLACING}
        old_files = set(old_files)
        old_files -= {r.file for r in incoming if r.file in old_files and not stored.has(r)}
        done, fresh = Appended(forgotten=len(submissions) - len(wanted)), list[Row]()
        for row in incoming:
            if change != "second look" and stored.is_first(row):  # as most are
                stored.add(row)
                fresh.append(row)
                continue
            if change == "second look" or stored.has_second_look(row):
                row = row._replace(reason=SECOND_LOOK)
            verdict = stored.judge(row, last.get(row[:2], row)[4:] == row[4:], old_files)
            if verdict == "known" or (verdict == "stale" and not again):
                done.stale += verdict == "stale"
                continue
            # An old row that comes back undoes a correction, even if it only fills in a blank.
            done.changed += verdict == "new" and (stored.changes_answers(row) or stored.undoes(row))
            if row.reason != SECOND_LOOK and stored.changes_first_answers(row):
                if change == "if late" and stored.had_colleagues_answer(row):
                    row = row._replace(reason=SECOND_LOOK)
                else:
                    done.corrected += 1
            elif row.reason == PLANNED:
                done.under_alias += stored.changes_answers(row, any_name=True)
            done.second_looks += row.reason == SECOND_LOOK
            done.reclassed += stored.changes_reason(row)
            stored.add(row)
            fresh.append(row)
        places = ", ?" * (len(Row._fields) + 1)
        db.executemany(
            f"INSERT INTO submissions (round, {COLUMNS}, recorded_at) VALUES (?{places})",
            ((round_.id, *row, moment) for row in fresh),
        )
    done.new, done.known = len(fresh), len(incoming) - len(fresh)
    done.items, done.rivals = frozenset(row.item for row in fresh), list(_rivals(fresh))
    return done


def _without_forgotten(study: Study, submissions: Submissions) -> Submissions:
    """The curator can still retract a vote that was kept."""
    records = submissions.records
    if "author" in records and (
        authors := forgotten_among(study, records["author"].dropna().unique())
    ):
        records = records.assign(author=records["author"].astype(object).replace(authors))
        submissions = Submissions(records, submissions.answers)
    if not (names := list(forgotten_among(study, records["annotator"].unique()))):
        return submissions
    return submissions.take(~records["annotator"].isin(names) | (records["status"] == RETRACTED))


def _rivals(fresh: list[Row]) -> Iterator[tuple[str, str]]:
    first: dict[tuple[str, str], Row] = {}
    for row in fresh:
        if row.submitted_at is None and row.status in REPLACING:
            other = first.setdefault((row.item, row.annotator), row)
            if (other.status, other.answers) != (row.status, row.answers):
                yield other.file, row.file


def _rows(study: Study, submissions: Submissions) -> list[Row]:
    records = submissions.records

    def column(name: str, default: object) -> list[Any]:
        if name not in records:
            return [default] * len(records)
        values = records[name].astype(object)
        return list(values.where(values.notna(), default))

    times: list[int | None] = [None] * len(records)
    if "submitted_at" in records:
        elapsed = pd.to_datetime(records["submitted_at"], utc=True) - _EPOCH
        microseconds = (elapsed // pd.Timedelta(microseconds=1)).tolist()
        times = [None if pd.isna(value) else int(value) for value in microseconds]
    names = column("annotator", "")
    keys = register(study, dict.fromkeys(names))
    columns = (
        column("item", ""),
        [keys[name] for name in names],
        column("status", ANSWERED),
        column("reason", PLANNED),
        _encoded(study, submissions.answers),
        [str(value) for value in column("source_id", "")],
        times,
        [None if value is None else float(value) for value in column("seconds", None)],
        list(map(withdrawn_texts(study).blank, column("comment", ""))),
        column("file", ""),
        column("asked", ""),
        column("author", ""),
    )
    return list(map(Row._make, zip(*columns, strict=True)))


def _encoded(study: Study, answers: pd.DataFrame) -> list[str]:
    blanked = answer_blanker(study)
    cells = answers.astype(object).where(answers.notna(), None).to_numpy(dtype=object)
    patterns = list(map(tuple, cells))
    encoded = {
        pattern: json.dumps(
            {
                name: blanked(name, cell)
                for name, cell in zip(answers, pattern, strict=True)
                if cell is not None
            },
            sort_keys=True,
        )
        for pattern in set(patterns)
    }
    return [encoded[pattern] for pattern in patterns]
