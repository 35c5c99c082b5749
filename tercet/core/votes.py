"""The one place that decides which answers are votes.

Within a round, a person's later submission replaces their earlier one. Across rounds, each question
is followed on its own: an answer stands until the person answers that question again, or gives an
answer that rules it out.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.submissions import (
    ANSWERED,
    PLANNED,
    RETRACTED,
    REVISIT,
    SECOND_LOOK,
    Submissions,
    has_reason,
    in_force,
    joint_codes,
    round_numbers,
    source_times,
)

if TYPE_CHECKING:
    from tercet.core.scheme import Scheme


Which = Literal["first-pass", "latest", "every-round"]


_CARRIED = ("round", "guidelines", "reason", "submitted_at", "seconds", "position", "excluded")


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
    rows, width = in_force(submissions.records), submissions.answers.shape[1]
    if "annotator_kind" in submissions.records:  # a model's answers are never votes
        rows = rows[(submissions.records["annotator_kind"] != "model").to_numpy()[rows]]
    if not submissions.has_repeats or not len(rows):
        source = np.broadcast_to(rows[:, None], (len(rows), width))
        return _Looks(source, np.zeros_like(rows), np.arange(len(rows)))
    records = submissions.records.iloc[rows]
    pair = pd.factorize(joint_codes(records, "item", "annotator"))[0]
    stage = 2 * round_numbers(records) + has_reason(records, SECOND_LOOK)
    look = pair * (stage.max() + 1) + stage
    # A revisit follows the first pass, even where its file was imported first.
    is_planned = has_reason(records, PLANNED) & (records["status"] != RETRACTED).to_numpy()
    is_revisit = has_reason(records, REVISIT) | has_reason(records, SECOND_LOOK)
    reasons = pd.DataFrame({PLANNED: is_planned, REVISIT: is_revisit})
    reasons = reasons.groupby(look).transform("last")
    planned = pd.Series(stage).where(reasons[PLANNED]).groupby(pair).transform("min")
    rank = np.where(reasons[REVISIT], np.fmax(stage, planned), stage)
    order = np.lexsort((source_times(records, look), stage, rank != stage, rank, pair))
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
    known, key = submissions.marks_by_scheme, scheme.model_dump_json() if scheme else ""
    if key not in known:
        known[key] = _follow_looks(submissions, scheme)
        if "excluded" in submissions.records:
            # What a person said in other rounds stands, as if they had left these items blank.
            answers = submissions.answers.mask(submissions.records["excluded"], axis=0)
            latest = _follow_looks(Submissions(submissions.records, answers), scheme).latest
            known[key] = replace(known[key], latest=latest)
    marks: _Marks = known[key]
    return marks


def _follow_looks(submissions: Submissions, scheme: "Scheme | None") -> _Marks:
    """Go through each person's looks at an item in order, and see which answers stand."""
    looks, records = _looks(submissions), submissions.records
    columns = {name: cells.astype("category").cat for name, cells in submissions.answers.items()}
    source, shape = looks.source, looks.source.shape
    if not submissions.has_repeats and "reason" not in records:  # one look each, all planned
        rows = source[:, 0] if shape[1] else np.empty(0, dtype=np.intp)
        answered = (records["status"] == ANSWERED).to_numpy()[source]
        given = submissions.answers.notna().to_numpy(dtype=bool)[rows] & answered
        vote = without_leftovers(submissions.answers, scheme).notna().to_numpy(dtype=bool)[rows]
        return _Marks(source, given, *[vote & answered] * 4)
    labels = np.full(shape, -1, dtype=np.int32)
    for place, column in enumerate(columns.values()):
        labels[:, place] = column.codes.to_numpy()[source[:, place]]
    given = (labels >= 0) & (source >= 0) & (records["status"] == ANSWERED).to_numpy()[source]
    unconditional = has_reason(records, PLANNED)[source] & (source >= 0)
    if (revisit := has_reason(records, REVISIT)).any():
        new = _new_questions(submissions, scheme) & revisit[:, None]
        unconditional |= np.take_along_axis(new, source, axis=0) & (source >= 0)

    def answers_of(chosen: NDArray[np.intp]) -> pd.DataFrame:
        """Put together rows of answers, each taken from the look that its cell names, or -1."""
        codes = np.where(chosen >= 0, np.take_along_axis(labels, chosen, axis=0), -1)
        merged = {
            name: pd.Categorical.from_codes(codes[:, place], column.categories, validate=False)
            for place, (name, column) in enumerate(columns.items())
        }
        return pd.DataFrame(merged, index=range(len(chosen)))

    vote, first = np.zeros(shape, dtype=bool), np.zeros(shape, dtype=bool)
    # By item and person: the look whose answer stands, and the one that is their first pass.
    standing = np.full((looks.pair.max(initial=-1) + 1, shape[1]), -1)
    first_pass, voted = standing.copy(), np.zeros(standing.shape, dtype=bool)
    for depth in range(looks.depth.max(initial=-1) + 1):
        now = np.flatnonzero(looks.depth == depth)
        pair = looks.pair[now]
        held = np.where(given[now], now[:, None], standing[pair])
        stands = without_leftovers(answers_of(held), scheme).notna().to_numpy(dtype=bool)
        standing[pair] = np.where(stands, held, -1)
        vote[now] = given[now] & stands
        first[now] = vote[now] & ~voted[pair]
        voted[pair] |= vote[now]
        opens = vote[now] & unconditional[now] & (first_pass[pair] < 0)
        first_pass[pair] = np.where(opens, now[:, None], first_pass[pair])
    if looks.depth.any():  # first answers from different looks can rule each other out
        kept, decided = _apply_conditions(answers_of(first_pass), scheme)
        first_pass[(decided & kept.isna()).to_numpy(dtype=bool)] = -1
    own = np.arange(len(source))[:, None]
    is_first_pass, is_latest = first_pass[looks.pair] == own, standing[looks.pair] == own
    return _Marks(source, given, vote, is_first_pass, first, is_latest)


def _new_questions(submissions: Submissions, scheme: "Scheme | None") -> NDArray[np.bool_]:
    """Mark an item's first answers to a question that its own first round did not ask.

    They are first opinions, even in a round that revisits the item for other questions.
    """
    records = submissions.records
    answered = (records["status"] == ANSWERED).to_numpy()[:, None]
    given = submissions.answers.notna().to_numpy(dtype=bool) & answered
    due = ~_apply_conditions(submissions.answers, scheme)[1].to_numpy(dtype=bool) & answered
    rounds, item = round_numbers(records), joint_codes(records, "item")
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


def by_excluded(rows: pd.DataFrame, people: Collection[str]) -> pd.Series:
    """Mark the votes or submissions of these people, and of those excluded from the row's round."""
    return rows["annotator"].isin(list(people)) | rows.get("excluded", False)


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
