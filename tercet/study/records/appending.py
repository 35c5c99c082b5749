"""Appends the submissions that are news, as they were given.

What is stored never depends on who is taken for whom, so undoing an alias is exact.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

import pandas as pd

from tercet.core.submissions import (
    ANSWERED,
    PLANNED,
    REJECTED,
    REPLACING,
    RETRACTED,
    REVISIT,
    SECOND_LOOK,
    UNASSIGNED,
    Submissions,
)
from tercet.study.folder import Study
from tercet.study.records.annotators import forgotten_among, names_by_key, register
from tercet.study.records.lineage import current_label, current_target
from tercet.study.records.quotations import answer_blanker, withdrawn_texts
from tercet.study.records.rounds import Round
from tercet.study.store import now

_EPOCH = pd.Timestamp(0, tz="UTC")


class _Row(NamedTuple):
    item: str
    annotator: str
    status: str
    reason: str
    answers: str
    source_id: str
    submitted_at: int | None
    seconds: float | None
    comment: str
    file: str
    asked: str
    author: str

    def speaks_of(self, question: str) -> bool:
        return not self.asked or question in json.loads(self.asked)


COLUMNS = ", ".join(_Row._fields)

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
        stored = _Stored(study, [(at, _Row(*row)) for at, *row in db.execute(query, (round_.id,))])
        if change == "second look" and not any(map(stored.needs_second_look, incoming)):
            change = "corrects"
        last = {row[:2]: row for row in incoming if row.status in REPLACING}
        old_files = set(old_files) - {row.file for row in incoming if not stored.has(row)}
        done, fresh = Appended(forgotten=len(submissions) - len(wanted)), list[_Row]()
        for row in incoming:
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
            done.second_looks += row.reason == SECOND_LOOK
            done.reclassed += stored.changes_reason(row)
            stored.add(row)
            fresh.append(row)
        places = ", ?" * (len(_Row._fields) + 1)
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


class _Stored:
    """A round's submissions by item, to compare incoming ones with."""

    def __init__(self, study: Study, rows: list[tuple[int, _Row]]) -> None:
        self._person = names_by_key(study)
        self._spelt = cache(lambda answers: _in_current_spelling(study, answers))
        self._before: dict[str, list[tuple[int, _Row]]] = defaultdict(list)
        self._own: dict[tuple[str, str], list[_Row]] = defaultdict(list)
        for recorded_at, row in rows:
            self._before[row.item].append((recorded_at, row))
            self.add(row)

    def add(self, row: _Row) -> None:
        self._own[row.item, self._person[row.annotator]].append(row)

    def _earlier(self, row: _Row, *, any_name: bool = False) -> list[_Row]:
        rows = self._own.get((row.item, self._person[row.annotator]), [])
        return [one for one in rows if any_name or one.annotator == row.annotator]

    def _answers(self, row: _Row) -> Mapping[str, str]:
        return self._spelt(row.answers) if row.status == ANSWERED else {}

    def _status(self, row: _Row) -> str:
        by_another = row.author and self._person.get(row.author) != self._person[row.annotator]
        return UNASSIGNED if by_another else row.status

    def _same(self, one: _Row, other: _Row) -> bool:
        return (
            (self._status(one), one.submitted_at) == (self._status(other), other.submitted_at)
            and one.comment == other.comment
            and (one.reason == other.reason or SECOND_LOOK in (one.reason, other.reason))
            and (self._status(one) != ANSWERED or self._answers(one) == self._answers(other))
        )

    def _standing(self, rows: list[_Row], incoming: _Row) -> dict[str, str]:
        """Return what the rows leave standing, on the questions that `incoming` speaks of."""
        standing: dict[str, str] = {}
        for row in (one for one in rows if self._status(one) in REPLACING):
            standing = {name: label for name, label in standing.items() if not row.speaks_of(name)}
            standing |= self._answers(row)
        return {name: label for name, label in standing.items() if incoming.speaks_of(name)}

    def has(self, row: _Row) -> bool:
        return any(self._same(one, row) for one in self._earlier(row))

    def undoes(self, row: _Row) -> bool:
        return row.submitted_at is None and row.status == ANSWERED and self.has(row)

    def has_second_look(self, row: _Row) -> bool:
        """Whatever follows a second look is one too, until a retraction clears the slate."""
        for one in reversed(self._earlier(row)):
            if one.status == RETRACTED or one.reason == SECOND_LOOK:
                return RETRACTED not in (one.status, row.status)
        return False

    def needs_second_look(self, row: _Row) -> bool:
        """A revisit in a round of its own is told from the first pass already."""
        return row.reason != REVISIT or self.has_second_look(row) or self.changes_first_answers(row)

    def changes_reason(self, row: _Row) -> bool:
        earlier = [one.reason for one in self._earlier(row) if one.status in REPLACING]
        return {*earlier[-1:], row.reason} == {PLANNED, REVISIT}

    def _held(self, row: _Row) -> list[_Row]:
        """Return what the study had from this account on this item, before this import."""
        return [
            one
            for _, one in self._before.get(row.item, ())
            if one.annotator == row.annotator and one.status in REPLACING
        ]

    def changes_first_answers(self, row: _Row) -> bool:
        return self.changes_answers(row) and self._held(row)[-1].reason != REVISIT

    def changes_answers(self, row: _Row) -> bool:
        """Filling in a blank changes nothing, and nor does a row that is older than the answers."""
        if not (earlier := self._held(row)) or self._status(row) not in REPLACING:
            return False
        newest = max(one.submitted_at or 0 for one in earlier)
        if row.status == RETRACTED or (row.submitted_at or newest) < newest:
            return False
        return not self._standing(earlier, row).items() <= self._answers(row).items()

    def had_colleagues_answer(self, row: _Row) -> bool:
        return any(
            one.status == ANSWERED
            and one.annotator != row.annotator
            and recorded_at < (row.submitted_at or now())
            for recorded_at, one in self._before[row.item]
        )

    def judge(
        self, row: _Row, is_last: bool, old_files: Collection[str]
    ) -> Literal["new", "known", "stale"]:
        if not self.has(row):
            return "new"
        if not is_last or self._status(row) not in (*REPLACING, REJECTED):
            return "known"
        under_any_name = self._earlier(row, any_name=True)
        # What is news under its own name is stored, so that undoing an alias loses nothing.
        is_news = self._judge_after(self._earlier(row), row, old_files) == "new"
        if is_news and under_any_name[-1].status != RETRACTED:
            return "new"
        return "known" if self._judge_after(under_any_name, row, old_files) == "known" else "stale"

    def _judge_after(
        self, earlier: list[_Row], row: _Row, old_files: Collection[str]
    ) -> Literal["new", "known", "stale"]:
        """Judge a row that the study has had before, by what has come since."""
        if row.submitted_at is None and row.status != REJECTED:
            newest = [one for one in earlier if self._status(one) in REPLACING][-1]
            alike = newest.asked != row.asked and newest.status == row.status == ANSWERED
            if self._same(newest, row) or (
                alike and self._standing(earlier, row) == self._answers(row)
            ):
                return "known"
        else:
            # The source's times settle the order, so only another verdict on this work differs.
            newest = [one for one in earlier if one.submitted_at == row.submitted_at][-1]
            if earlier[-1].status == RETRACTED:
                return "stale"
            if REJECTED not in (row.status, newest.status) or self._same(newest, row):
                return "known"
        from_file = [one for one in self._earlier(row) if one.file == row.file]
        repeats_itself = row.file in old_files or any(self._same(f, row) for f in from_file[-1:])
        return "stale" if repeats_itself or newest.status == RETRACTED else "new"


def _in_current_spelling(study: Study, answers: str) -> dict[str, str]:
    given = [(current_target(study, name), label) for name, label in json.loads(answers).items()]
    return {one.name: current_label(study, one, label) for one, label in given}


def _rivals(fresh: list[_Row]) -> Iterator[tuple[str, str]]:
    first: dict[tuple[str, str], _Row] = {}
    for row in fresh:
        if row.submitted_at is None and row.status in REPLACING:
            other = first.setdefault((row.item, row.annotator), row)
            if (other.status, other.answers) != (row.status, row.answers):
                yield other.file, row.file


def _rows(study: Study, submissions: Submissions) -> list[_Row]:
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
    return list(map(_Row._make, zip(*columns, strict=True)))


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
