"""Appending submissions to the store, and reading them back."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tercet.core.errors import InputError
from tercet.core.submissions import (
    ANSWERED,
    PLANNED,
    REPLACING,
    RETRACTED,
    Submissions,
    Which,
    count_votes,
)
from tercet.study.annotators import find_annotator, names_by_key, read_exclusions, register
from tercet.study.folder import Study
from tercet.study.known_labels import control_items
from tercet.study.lineage import current_label, current_target, with_current_items
from tercet.study.revisions import find_item
from tercet.study.rounds import Round, read_rounds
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

    @property
    def content(self) -> tuple[str, str, str]:
        return self.status, self.answers, self.comment


_COLUMNS = ", ".join(_Row._fields)


@dataclass(frozen=True)
class Appended:
    """What became of some submissions.

    Attributes:
        new: those that the study did not have.
        known: those that it had.
        changed: new ones that differ from the same person's earlier answers in that round.
        items: the items of the new ones.
    """

    new: int
    known: int
    changed: int
    items: frozenset[str]


def add_submissions(study: Study, round_: Round, submissions: Submissions) -> Appended:
    """Append the submissions that are news. Items are ids; labels are in the scheme's spelling.

    One with a source time is news unless the very same is stored. One without is news unless
    it repeats what that person last said, so that an answer can be changed and changed back.
    """
    with study.store.writing() as db:
        incoming = _rows(study, submissions)
        history: dict[tuple[str, str], list[_Row]] = {}
        query = f"SELECT {_COLUMNS} FROM submissions WHERE round = ? ORDER BY id"
        for row in map(_Row._make, db.execute(query, (round_.id,))):
            history.setdefault(row[:2], []).append(row)
        last_word = {row[:2]: row for row in incoming if row.status in REPLACING}
        fresh: list[_Row] = []
        changed = 0
        stored_pairs = set(history)
        for row in incoming:
            earlier = history.setdefault(row[:2], [])
            if earlier and not _is_news(row, earlier, last_word.get(row[:2]) is row):
                continue
            if row[:2] in stored_pairs and row.status in REPLACING:
                before = [one for one in earlier if one.status in REPLACING]
                changed += bool(before) and before[-1].content[:2] != row.content[:2]
            earlier.append(row)
            fresh.append(row)
        moment = now()
        db.executemany(
            f"INSERT INTO submissions (round, {_COLUMNS}, recorded_at) VALUES (?{', ?' * 10})",
            ((round_.id, *row, moment) for row in fresh),
        )
    items = frozenset(row.item for row in fresh)
    return Appended(len(fresh), len(incoming) - len(fresh), changed, items)


def _is_news(row: _Row, earlier: list[_Row], is_last_word: bool) -> bool:
    if row.submitted_at is None and is_last_word:
        said = [one for one in earlier if one.status in REPLACING]
        return not said or said[-1].content != row.content
    return not any(
        one.content == row.content and one.submitted_at == row.submitted_at for one in earlier
    )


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


def read_all_submissions(study: Study, round_: Round | None = None) -> Submissions:
    """Return every submission as it was handed in, with each person under their own name.

    Those on controls and withdrawn items, and those of qualification and adjudication rounds,
    are included. For figures use `read_submissions`.
    """
    with study.store.reading():
        where, parameters = ("WHERE round = ?", [round_.id]) if round_ else ("", [])
        query = f"SELECT round, {_COLUMNS} FROM submissions {where} ORDER BY id"
        records = study.store.frame(query, parameters)
        rounds = read_rounds(study)
        names = names_by_key(study)
    position = pd.Index([one.id for one in rounds]).get_indexer(records["round"].astype(int))
    answers = _decoded(study, records.pop("answers").where(records["status"] == ANSWERED, "{}"))
    records["round"] = pd.Categorical.from_codes(position, [r.name for r in rounds], ordered=True)
    versions = np.array([one.guidelines for one in rounds], dtype=object)
    records["guidelines"] = pd.Categorical(versions[position])
    records["annotator"] = records["annotator"].map(names)
    microseconds = records["submitted_at"].astype("Int64")
    records["submitted_at"] = pd.to_datetime(microseconds, unit="us", utc=True)
    kinds = dict.fromkeys(("item", "annotator", "status", "reason"), "category")
    return Submissions(records.astype({**kinds, "seconds": float}), answers)


def _decoded(study: Study, encoded: pd.Series) -> pd.DataFrame:
    codes, distinct = pd.factorize(encoded)
    patterns = []
    for cell in distinct:
        given = [(current_target(study, name), label) for name, label in json.loads(cell).items()]
        patterns.append({one.name: current_label(study, one, label) for one, label in given})
    return pd.DataFrame(
        {
            one.name: pd.Categorical([pattern.get(one.name) for pattern in patterns]).take(codes)
            for one in study.scheme.questions
        }
    )


def read_submissions(study: Study, *, controls: bool = False) -> Submissions:
    """Return the submissions on the study's items, or with `controls` those on its controls.

    Withdrawn items and adjudicators' work are left out. Excluded annotators are included.
    """
    with study.store.reading():
        stored = read_all_submissions(study)
        records = with_current_items(study, stored.records)
        on_controls = records["item"].isin(control_items(study))
        ruling_rounds = [one.name for one in read_rounds(study) if one.kind == "adjudication"]
    records = records[(on_controls == controls) & ~records["round"].isin(ruling_rounds)]
    for column in ("item", "annotator", "round", "guidelines"):
        records[column] = records[column].astype("category").cat.remove_unused_categories()
    answers = stored.answers.loc[records.index]
    return Submissions(records.reset_index(drop=True), answers.reset_index(drop=True))


def study_votes(study: Study, *, which: Which = "latest") -> pd.DataFrame:
    """Return the study's votes, one a row. Controls are never among them.

    Args:
        which: ``"latest"`` gives the votes behind gold: each person's last word, without
            excluded annotators. ``"first-pass"`` gives those behind headline agreement, which
            neither a second look nor an exclusion changes. ``"every-round"`` gives each
            person's last word in each round.
    """
    with study.store.reading():
        submissions = read_submissions(study)
        excluded = read_exclusions(study) if which == "latest" else {}
    kept = submissions.take(~submissions.records["annotator"].isin(list(excluded)))
    return count_votes(kept, study.scheme, which)


def retract_votes(study: Study, item: str, annotator: str, *, reason: str) -> None:
    """Take back all that one person said about one item. The earlier records stay in the store.

    Use it for answers that were never that person's, such as a row under the wrong name. It
    removes them from agreement as well as from gold.
    """
    with study.store.writing():
        key, name = find_item(study, item), find_annotator(study, annotator)
        records = read_all_submissions(study).records
        current = with_current_items(study, records)
        rows = current.index[(current["item"] == key) & (current["annotator"] == name)]
        if rows.empty:
            raise InputError(f"{name} has handed in nothing for item {key}.", "Check both.")
        theirs = records.loc[rows].drop_duplicates("round", keep="last")
        rounds = {one.name: one for one in read_rounds(study)}
        for position in theirs.index[theirs["status"] != RETRACTED]:
            event = theirs.loc[[position], ["item", "annotator", "reason"]].reset_index(drop=True)
            event = event.assign(status=RETRACTED, comment=reason)
            nothing = pd.DataFrame(index=event.index)
            add_submissions(study, rounds[theirs["round"][position]], Submissions(event, nothing))
