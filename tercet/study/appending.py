"""Decides which incoming submissions are news, and appends them."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from tercet.core.submissions import ANSWERED, PLANNED, REJECTED, REPLACING, RETRACTED, Submissions
from tercet.study.annotators import names_by_key, register
from tercet.study.folder import Study
from tercet.study.rounds import Round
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

    @property
    def content(self) -> tuple[object, ...]:
        return self.status, self.answers, self.reason, self.comment, self.submitted_at


COLUMNS = ", ".join(_Row._fields)


@dataclass(frozen=True)
class Appended:
    """What became of some submissions.

    Attributes:
        new: those that the study did not have.
        known: those that it had.
        changed: new ones that differ from the same person's earlier answers in that round.
        stale: known ones that have been corrected or retracted since, and stay so.
        items: the items of the new ones.
        rivals: the files of each two new ones that differ, where no time says which is later.
    """

    new: int
    known: int
    changed: int
    stale: int
    items: frozenset[str]
    rivals: list[tuple[str, str]]


def add_submissions(
    study: Study, round_: Round, submissions: Submissions, *, again: bool = False
) -> Appended:
    """Append the submissions that are news. Items are ids; labels are in the scheme's spelling.

    An answer can be changed and changed back. But a file that only repeats itself does not undo
    what has corrected it since, unless `again`.
    """
    with study.store.writing() as db:
        incoming, person = _rows(study, submissions), names_by_key(study)
        history: dict[tuple[str, str], list[_Row]] = {}
        query = f"SELECT {COLUMNS} FROM submissions WHERE round = ? ORDER BY id"
        for row in map(_Row._make, db.execute(query, (round_.id,))):
            history.setdefault((row.item, person[row.annotator]), []).append(row)
        stored = {pair: _last_word(rows) for pair, rows in history.items()}
        pairs = [(row.item, person[row.annotator]) for row in incoming]
        last = {p: row for p, row in zip(pairs, incoming, strict=True) if row.status in REPLACING}
        fresh: list[_Row] = []
        counts = Counter[str]()
        for pair, row in zip(pairs, incoming, strict=True):
            earlier = history.setdefault(pair, [])
            verdict = _judge(row, earlier, last.get(pair, row) is row) if earlier else "new"
            if verdict == "new" or (verdict == "stale" and again):
                before = stored.get(pair)
                if before and row.status in REPLACING:
                    counts["changed"] += before.content[:2] != row.content[:2]
                earlier.append(row)
                fresh.append(row)
            else:
                counts[verdict] += 1
        moment = now()
        db.executemany(
            f"INSERT INTO submissions (round, {COLUMNS}, recorded_at) VALUES (?{', ?' * 11})",
            ((round_.id, *row, moment) for row in fresh),
        )
    known, items = len(incoming) - len(fresh), frozenset(row.item for row in fresh)
    rivals = list(_rivals(fresh))
    return Appended(len(fresh), known, counts["changed"], counts["stale"], items, rivals)


def _rivals(fresh: list[_Row]) -> Iterator[tuple[str, str]]:
    first: dict[tuple[str, str], _Row] = {}
    for row in fresh:
        if row.submitted_at is None and row.status in REPLACING:
            other = first.setdefault((row.item, row.annotator), row)
            if (other.status, other.answers) != (row.status, row.answers):
                yield other.file, row.file


def _last_word(rows: list[_Row]) -> _Row | None:
    return next((row for row in reversed(rows) if row.status in REPLACING), None)


def _judge(row: _Row, earlier: list[_Row], is_last: bool) -> Literal["new", "known", "stale"]:
    if not any(one.content == row.content for one in earlier):
        return "new"
    if not is_last or row.status not in (*REPLACING, REJECTED):
        return "known"
    if row.submitted_at is None and row.status != REJECTED:
        standing = _last_word(earlier)
    else:
        # The source's times settle the order, so only another verdict on this very work differs.
        same = [one for one in earlier if one.submitted_at == row.submitted_at]
        standing = same[-1] if REJECTED in (row.status, same[-1].status) else row
    if standing is None or standing.content == row.content:
        return "known"
    from_file = [one for one in earlier if one.file == row.file]
    repeats_itself = bool(from_file) and from_file[-1].content == row.content
    return "stale" if repeats_itself or standing.status == RETRACTED else "new"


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
        _encoded(submissions.answers),
        [str(value) for value in column("source_id", "")],
        times,
        [None if value is None else float(value) for value in column("seconds", None)],
        column("comment", ""),
        column("file", ""),
    )
    return list(map(_Row._make, zip(*columns, strict=True)))


def _encoded(answers: pd.DataFrame) -> list[str]:
    cells = answers.astype(object).where(answers.notna(), None).to_numpy(dtype=object)
    patterns = list(map(tuple, cells))
    encoded = {
        pattern: json.dumps(
            {name: cell for name, cell in zip(answers, pattern, strict=True) if cell is not None},
            sort_keys=True,
        )
        for pattern in set(patterns)
    }
    return [encoded[pattern] for pattern in patterns]
