"""Submissions, and the one place that decides which of their answers are votes.

Within a round, a person's later submission replaces their earlier one. Across rounds, each question
is followed on its own: an answer stands until the person answers that question again, or gives an
answer that rules it out.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.repeats import repeated_pair

if TYPE_CHECKING:  # schemes bring pydantic, which a file of votes does not need
    from tercet.core.scheme import Scheme

ANSWERED = "answered"
SKIPPED = "skipped"
RETRACTED = "retracted"
DRAFT = "draft"
EMPTY = "empty"
PREDICTION = "prediction"
OVERWRITTEN = "overwritten"  # changed by somebody other than its author
INVALID = "invalid"  # holds an answer that the scheme does not have
UNASSIGNED = "unassigned"  # made in a colleague's project
REJECTED = "rejected"  # turned down by the requester; voids the same source id

# Only these take the place of a person's earlier submission.
REPLACING = (ANSWERED, SKIPPED, RETRACTED)

# Why an item was assigned. Only planned work is unconditional.
PLANNED = "planned"
TIE_BREAK = "tie-break"
REVISIT = "revisit"
SECOND_LOOK = "second-look"  # changed within its own round, once others' answers could be known
REOPENED = "reopened"  # in place of a vote by an excluded annotator
CONTROL = "control"

Which = Literal["first-pass", "latest", "every-round"]

_CARRIED = ("round", "guidelines", "reason", "submitted_at", "seconds")


@dataclass(frozen=True)
class Submissions:
    """What annotators handed in, one row per submission, in the order of import.

    Attributes:
        records: the columns ``item``, ``annotator`` and ``status``. Optional: ``round`` (an
            ordered categorical, earliest first), ``guidelines``, ``reason`` (planned where
            absent), ``source_id``, ``submitted_at`` (UTC), ``seconds``, ``comment``, ``file``,
            and ``asked`` (a JSON array of the questions that it speaks of; empty means all).
        answers: the same rows, with one column per question. A missing cell is no answer.
    """

    records: pd.DataFrame
    answers: pd.DataFrame

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def _has_repeats(self) -> bool:
        return _any_pair_repeats(self.records)

    @cached_property
    def _marks_by_scheme(self) -> "dict[str, _Marks]":
        return {}

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp] | pd.Series) -> "Submissions":
        """Return the rows under a mask, or at the given positions."""
        rows = np.asarray(rows)
        return Submissions(
            self.records.iloc[rows].reset_index(drop=True),
            self.answers.iloc[rows].reset_index(drop=True),
        )


def _joint_codes(records: pd.DataFrame, *columns: str) -> NDArray[np.int64]:
    codes = np.zeros(len(records), dtype=np.int64)
    for position, column in enumerate(columns):
        values = records[column].astype("category").cat
        if position >= 2:
            codes = pd.factorize(codes)[0]  # keeps the product within 64 bits
        codes = codes * (len(values.categories) + 1) + values.codes.to_numpy() + 1
    return codes


def _source_times(records: pd.DataFrame, pair: NDArray[np.int64]) -> NDArray[np.int64]:
    """A row with no time ranks just after the same person's rows imported before it."""
    if "submitted_at" not in records:
        return np.zeros(len(records), dtype=np.int64)
    # A missing time is the smallest integer.
    times = pd.DatetimeIndex(records["submitted_at"]).asi8
    so_far = pd.Series(times).groupby(pair).cummax().to_numpy()
    return np.where(records["submitted_at"].isna(), so_far, times)


def _any_pair_repeats(records: pd.DataFrame) -> bool:
    item, annotator = (records[name].astype("category").array for name in ("item", "annotator"))
    return repeated_pair(item.codes, annotator.codes) is not None


def standing_rows(
    records: pd.DataFrame, which: Which = "every-round", *, repeats: bool | None = None
) -> NDArray[np.intp]:
    """Return the positions of the submissions that no later one replaces, skips included.

    `repeats` says whether anyone has two rows for one item, where the caller knows.
    """
    eligible = records["status"].isin(REPLACING).to_numpy()
    rejected = (records["status"] == REJECTED).to_numpy()
    if rejected.any() and "source_id" in records:
        # A rejection voids that work as imported so far. It can be approved after all.
        work = _joint_codes(records, "item", "annotator", "source_id")
        rejected_later = pd.Series(rejected[::-1]).groupby(work[::-1]).cummax().to_numpy()[::-1]
        eligible = eligible & ~rejected_later
    rows = np.flatnonzero(eligible)
    repeats = _any_pair_repeats(records) if repeats is None else repeats
    if which == "first-pass" and "reason" in records:
        planned = (records["reason"] == PLANNED).to_numpy()
        if repeats and not planned.all():  # a round's last word also says why it was asked for
            rows = _last_rows(records, rows, "every-round")
        rows = rows[planned[rows]]
    return _last_rows(records, rows, which) if repeats else rows


def _last_rows(records: pd.DataFrame, rows: NDArray[np.intp], which: Which) -> NDArray[np.intp]:
    if not len(rows):
        return rows
    pair = _joint_codes(records, "item", "annotator")[rows]
    records = records.iloc[rows]
    rounds = np.zeros(len(rows), dtype=np.int64)
    if "round" in records:
        rounds = records["round"].astype("category").cat.codes.to_numpy().astype(np.int64)
    in_round = pd.factorize(pair)[0] * (rounds.max() + 2) + rounds + 1
    if which == "latest":
        # Round order stands in for the time where a source gives none.
        by_round = np.argsort(rounds, kind="stable")
        rows, pair, records = rows[by_round], pair[by_round], records.iloc[by_round]
        unit, order = pair, np.lexsort((_source_times(records, pair), pair))
    else:
        unit = pair if which == "first-pass" else in_round
        order = np.lexsort((_source_times(records, in_round), -rounds, unit))
    is_last = np.append(unit[order][1:] != unit[order][:-1], True)
    return np.sort(rows[order[is_last]])


def _in_force(records: pd.DataFrame) -> NDArray[np.intp]:
    """Return the answers, skips and retractions that nothing recorded later has voided."""
    status = records["status"]
    in_force = status.isin(REPLACING).to_numpy()
    # A rejection voids that work as imported so far. It can be approved after all.
    for verdict, scope in ((REJECTED, "source_id"), (RETRACTED, "round")):
        voiding = (status == verdict).to_numpy()
        if voiding.any() and scope in records:
            work = _joint_codes(records, "item", "annotator", scope)
            voided = pd.Series(voiding[::-1]).groupby(work[::-1]).cummax().to_numpy()[::-1]
            in_force = in_force & (voiding | ~voided)
    return np.flatnonzero(in_force)


def _round_numbers(records: pd.DataFrame) -> NDArray[np.int64]:
    if "round" not in records:
        return np.zeros(len(records), dtype=np.int64)
    numbers: NDArray[np.int64] = records["round"].astype("category").cat.codes.to_numpy(np.int64)
    return numbers + 1  # a missing round is -1


def _has_reason(records: pd.DataFrame, reason: str) -> NDArray[np.bool_]:
    if "reason" not in records:
        return np.full(len(records), reason == PLANNED)
    marked: NDArray[np.bool_] = (records["reason"] == reason).to_numpy()
    return marked


def without_leftovers(answers: pd.DataFrame, scheme: "Scheme | None") -> pd.DataFrame:
    """Blank the answers to questions that the same row's other answers rule out."""
    return _apply_conditions(answers, scheme)[0]


def decided_questions(answers: pd.DataFrame, scheme: "Scheme") -> pd.DataFrame:
    """Mark the questions that each row answers, or rules out by its other answers."""
    return _apply_conditions(answers, scheme)[1]


def _apply_conditions(
    answers: pd.DataFrame, scheme: "Scheme | None"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the answers that may stand, and which questions are answered or ruled out."""
    decided = answers.notna()
    if scheme is None:
        return answers, decided
    from tercet.core.conditions import asked_rows

    for question in scheme.questions:
        if question.asked_when and question.name in answers:
            asked = asked_rows(scheme, question, answers)
            answers = answers.assign(**{question.name: answers[question.name].where(asked)})
            parents = [name for name in question.asked_when.questions if name in answers]
            ruled_out = decided[parents].all(axis=1) & ~asked
            decided[question.name] = answers[question.name].notna() | ruled_out
    return answers, decided


@dataclass(frozen=True)
class _Looks:
    """One row for each look that a person took at an item, and one column for each question.

    Attributes:
        source: the position of the submission that has the last say in that look, or -1.
        depth: how many looks that person had taken at that item before.
        pair: a number for the item and the person together.
    """

    source: NDArray[np.intp]
    depth: NDArray[np.intp]
    pair: NDArray[np.intp]


def _looks(submissions: Submissions) -> _Looks:
    """Sort the submissions into looks: one for each round, and one more for a second look in it."""
    rows, width = _in_force(submissions.records), submissions.answers.shape[1]
    if not submissions._has_repeats or not len(rows):
        source = np.broadcast_to(rows[:, None], (len(rows), width))
        return _Looks(source, np.zeros_like(rows), np.arange(len(rows)))
    records = submissions.records.iloc[rows]
    pair = pd.factorize(_joint_codes(records, "item", "annotator"))[0]
    stage = 2 * _round_numbers(records) + _has_reason(records, SECOND_LOOK)
    look = pair * (stage.max() + 1) + stage
    # A revisit follows the first pass, even where its file was imported first.
    reasons = pd.DataFrame({one: _has_reason(records, one) for one in (PLANNED, REVISIT)})
    reasons = reasons.groupby(look).transform("last")
    planned = pd.Series(stage).where(reasons[PLANNED]).groupby(pair).transform("min")
    rank = np.where(reasons[REVISIT], np.fmax(stage, planned), stage)
    order = np.lexsort((_source_times(records, look), stage, rank != stage, rank, pair))
    starts = np.flatnonzero(np.append(True, np.diff(look[order]) != 0))

    speaks = _spoken_of(records, list(submissions.answers))[order]
    last = np.maximum.reduceat(np.where(speaks, np.arange(len(rows))[:, None], -1), starts)
    pair = pair[order][starts]
    depth = np.arange(len(pair)) - np.searchsorted(pair, pair)
    return _Looks(np.where(last >= 0, rows[order][last], -1), depth, pair)


def _spoken_of(records: pd.DataFrame, questions: list[str]) -> NDArray[np.bool_]:
    """A file with no column for a question says nothing about it, unlike a blank cell."""
    if "asked" not in records:
        return np.ones((len(records), len(questions)), dtype=bool)
    codes, cells = pd.factorize(records["asked"])
    marks = [[not cell or name in json.loads(cell) for name in questions] for cell in cells]
    return np.asarray(np.array(marks)[codes], dtype=bool)


@dataclass(frozen=True)
class _Marks:
    """For each cell of `_Looks.source`: whether it holds an answer, and what that counts as."""

    source: NDArray[np.intp]
    given: NDArray[np.bool_]
    vote: NDArray[np.bool_]
    first_pass: NDArray[np.bool_]
    first: NDArray[np.bool_]
    latest: NDArray[np.bool_]


def _mark(submissions: Submissions, scheme: "Scheme | None") -> _Marks:
    known, key = submissions._marks_by_scheme, scheme.model_dump_json() if scheme else ""
    if key not in known:
        known[key] = _follow_looks(submissions, scheme)
    return known[key]


def _follow_looks(submissions: Submissions, scheme: "Scheme | None") -> _Marks:
    """Go through each person's looks at an item in order, and see which answers stand."""
    looks, records = _looks(submissions), submissions.records
    columns = {name: cells.astype("category").cat for name, cells in submissions.answers.items()}
    source, shape = looks.source, looks.source.shape
    if not submissions._has_repeats and "reason" not in records:  # one look each, all planned
        rows = source[:, 0] if shape[1] else np.empty(0, dtype=np.intp)
        answered = (records["status"] == ANSWERED).to_numpy()[source]
        given = submissions.answers.notna().to_numpy(dtype=bool)[rows] & answered
        vote = without_leftovers(submissions.answers, scheme).notna().to_numpy(dtype=bool)[rows]
        return _Marks(source, given, *[vote & answered] * 4)
    labels = np.full(shape, -1, dtype=np.int32)
    for place, column in enumerate(columns.values()):
        labels[:, place] = column.codes.to_numpy()[source[:, place]]
    given = (labels >= 0) & (source >= 0) & (records["status"] == ANSWERED).to_numpy()[source]
    unconditional = _has_reason(records, PLANNED)[source] & (source >= 0)
    if (revisit := _has_reason(records, REVISIT)).any():
        new = _new_questions(submissions, scheme) & revisit[:, None]
        unconditional |= np.take_along_axis(new, source, axis=0) & (source >= 0)

    vote, first_pass, first = (np.zeros(shape, dtype=bool) for _ in range(3))
    # By item and person: the look whose answer stands, and what earlier looks have covered.
    standing = np.full((looks.pair.max(initial=-1) + 1, shape[1]), -1)
    voted, passed = np.zeros(standing.shape, dtype=bool), np.zeros(standing.shape, dtype=bool)
    for depth in range(looks.depth.max(initial=-1) + 1):
        now = np.flatnonzero(looks.depth == depth)
        pair = looks.pair[now]
        held = np.where(given[now], now[:, None], standing[pair])
        codes = np.where(held >= 0, np.take_along_axis(labels, held, axis=0), -1)
        merged = {
            name: pd.Categorical.from_codes(codes[:, place], column.categories, validate=False)
            for place, (name, column) in enumerate(columns.items())
        }
        kept, decided = _apply_conditions(pd.DataFrame(merged, index=range(len(now))), scheme)
        stands = kept.notna().to_numpy(dtype=bool)
        standing[pair] = np.where(stands, held, -1)
        vote[now] = given[now] & stands
        first[now] = vote[now] & ~voted[pair]
        first_pass[now] = vote[now] & unconditional[now] & ~passed[pair]
        voted[pair] |= vote[now]
        passed[pair] |= decided.to_numpy(dtype=bool) & unconditional[now] & (vote[now] | ~stands)
    latest = standing[looks.pair] == np.arange(len(source))[:, None]
    return _Marks(source, given, vote, first_pass, first, latest)


def _new_questions(submissions: Submissions, scheme: "Scheme | None") -> NDArray[np.bool_]:
    """Mark an item's first answers to a question that its own first round did not ask.

    They are first opinions, even in a round that revisits the item for other questions.
    """
    records = submissions.records
    answered = (records["status"] == ANSWERED).to_numpy()[:, None]
    given = submissions.answers.notna().to_numpy(dtype=bool) & answered
    due = ~_apply_conditions(submissions.answers, scheme)[1].to_numpy(dtype=bool) & answered
    rounds, item = _round_numbers(records), _joint_codes(records, "item")
    size = (rounds.max() + 2, given.shape[1])
    asked, left_open = np.zeros(size, dtype=bool), np.zeros(size, dtype=bool)
    np.logical_or.at(asked, rounds, given)
    np.logical_or.at(left_open, rounds, due)

    def earliest(marks: NDArray[np.bool_]) -> NDArray[np.int64]:
        numbers = pd.DataFrame(np.where(marks, rounds[:, None], size[0] - 1))
        return np.asarray(numbers.groupby(item).transform("min"), dtype=np.int64)

    not_asked: NDArray[np.bool_] = (left_open & ~asked)[earliest(answered)[:, 0]]
    return np.asarray(given & not_asked & (earliest(given) == rounds[:, None]))


def _vote_frame(
    submissions: Submissions, source: NDArray[np.intp], chosen: NDArray[np.bool_]
) -> pd.DataFrame:
    records, answers = submissions.records, submissions.answers
    columns = [answers[name].astype("category").cat for name in answers]
    labels = pd.Index(dict.fromkeys(label for c in columns for label in c.categories), dtype=object)
    rows = [source[:, place][chosen[:, place]] for place in range(len(columns))]
    label_codes = [
        labels.get_indexer(column.categories)[column.codes.to_numpy()[own]]
        for column, own in zip(columns, rows, strict=True)
    ]
    nothing = np.empty(0, dtype=np.intp)
    at = np.concatenate([nothing, *rows])
    question_codes = np.repeat(np.arange(len(rows)), [len(own) for own in rows])
    return pd.DataFrame(
        {
            "item": records["item"].astype("category").array[at],
            "annotator": records["annotator"].astype("category").array[at],
            "question": pd.Categorical.from_codes(question_codes, list(answers.columns)),
            "label": pd.Categorical.from_codes(np.concatenate([nothing, *label_codes]), labels),
            **{name: records[name].array[at] for name in _CARRIED if name in records},
        }
    )


def count_votes(submissions: Submissions, scheme: "Scheme | None", which: Which) -> pd.DataFrame:
    """Return the votes in some submissions, whose labels are in the scheme's spelling.

    Args:
        which: ``"first-pass"`` takes each person's answer from the first time that a question
            was put to them unconditionally. ``"latest"`` takes their answers that stand now.
            ``"every-round"`` takes the votes of all rounds.

    Returns:
        One row per vote, with the categorical columns ``item``, ``annotator``, ``question``
        and ``label``, and whichever of ``round``, ``guidelines``, ``reason``, ``submitted_at``
        and ``seconds`` the submissions have. A category may have no rows.
    """
    marks = _mark(submissions, scheme)
    chosen = {"first-pass": marks.first_pass, "latest": marks.latest, "every-round": marks.vote}
    return _vote_frame(submissions, marks.source, chosen[which])


def marked_votes(submissions: Submissions, scheme: "Scheme | None") -> pd.DataFrame:
    """Return the votes of every round as `count_votes` does, with three marks.

    ``first_pass`` marks those behind headline agreement, and ``latest`` those that stand now.
    ``first`` marks each person's first answer to a question on an item, tie-breaks included.
    """
    marks = _mark(submissions, scheme)
    named = {"first_pass": marks.first_pass, "first": marks.first, "latest": marks.latest}
    votes = _vote_frame(submissions, marks.source, marks.vote)
    return votes.assign(**{name: mark.T[marks.vote.T] for name, mark in named.items()})


def why_no_vote(submissions: Submissions, scheme: "Scheme | None") -> pd.Series:
    """Say for each submission why it gives no vote. The cell is empty where it gives one.

    The reasons are the statuses other than ``answered``, then ``replaced`` (by the same
    person's later submission in that round) and ``leftover`` (it answers only questions that
    were not asked).
    """
    marks, status = _mark(submissions, scheme), submissions.records["status"]
    reasons = np.full(len(status), "replaced", dtype=object)
    reasons[marks.source[marks.given]] = "leftover"
    reasons[marks.source[marks.vote]] = ""
    return pd.Series(reasons, status.index, dtype=object).where(status == ANSWERED, status)


def count_non_votes(submissions: Submissions, scheme: "Scheme | None") -> dict[str, int]:
    """Count what was handed in and is no vote, by reason. Reasons that never occur are left out.

    The reasons are those of `why_no_vote`, but ``leftover`` counts single answers.
    """
    marks, status = _mark(submissions, scheme), submissions.records["status"]
    counts = {str(key): int(n) for key, n in status.value_counts().items()}
    in_use = np.zeros(len(status), dtype=bool)
    in_use[marks.source[marks.given]] = True
    counts["replaced"] = counts.pop(ANSWERED, 0) - int(in_use.sum())
    counts["leftover"] = int((marks.given & ~marks.vote).sum())
    return {reason: n for reason, n in sorted(counts.items()) if n}
