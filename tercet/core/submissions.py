"""Submissions, and the one place that decides which of their answers are votes."""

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
            absent), ``source_id``, ``submitted_at`` (UTC), ``seconds``, ``comment`` and ``file``.
        answers: the same rows, with one column per question. A missing cell is no answer.
    """

    records: pd.DataFrame
    answers: pd.DataFrame

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def _has_repeats(self) -> bool:
        return _any_pair_repeats(self.records)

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
    records: pd.DataFrame, which: Which, *, repeats: bool | None = None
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


def without_leftovers(answers: pd.DataFrame, scheme: "Scheme | None") -> pd.DataFrame:
    """Blank the answers to questions that the same submission's other answers rule out."""
    if scheme is None:
        return answers
    from tercet.core.conditions import asked_rows

    for question in scheme.questions:
        if question.asked_when and question.name in answers:
            kept = answers[question.name].where(asked_rows(scheme, question, answers))
            answers = answers.assign(**{question.name: kept})
    return answers


def count_votes(submissions: Submissions, scheme: "Scheme | None", which: Which) -> pd.DataFrame:
    """Return the votes in some submissions, whose labels are in the scheme's spelling.

    Args:
        which: ``"first-pass"`` takes each person's last word in the first round in which the
            item was planned for them. ``"latest"`` takes their last word of all.
            ``"every-round"`` takes their last word in each round.

    Returns:
        One row per vote, with the categorical columns ``item``, ``annotator``, ``question``
        and ``label``, and whichever of ``round``, ``guidelines``, ``reason``, ``submitted_at``
        and ``seconds`` the submissions have. A category may have no rows.
    """
    rows = standing_rows(submissions.records, which, repeats=submissions._has_repeats)
    rows = rows[(submissions.records["status"] == ANSWERED).to_numpy()[rows]]
    answers = without_leftovers(submissions.answers.iloc[rows], scheme)
    columns = [answers[name].astype("category").cat for name in answers]
    labels = pd.Index(dict.fromkeys(label for c in columns for label in c.categories), dtype=object)
    given = [column.codes.to_numpy() >= 0 for column in columns]
    nothing = np.empty(0, dtype=np.intp)
    source_rows = np.concatenate([nothing, *(rows[mask] for mask in given)])
    label_codes = [
        labels.get_indexer(column.categories)[column.codes.to_numpy()[mask]]
        for column, mask in zip(columns, given, strict=True)
    ]
    question_codes = np.repeat(np.arange(len(given)), [int(mask.sum()) for mask in given])
    records = submissions.records
    return pd.DataFrame(
        {
            "item": records["item"].astype("category").array[source_rows],
            "annotator": records["annotator"].astype("category").array[source_rows],
            "question": pd.Categorical.from_codes(question_codes, list(answers.columns)),
            "label": pd.Categorical.from_codes(np.concatenate([nothing, *label_codes]), labels),
            **{name: records[name].array[source_rows] for name in _CARRIED if name in records},
        }
    )


def count_non_votes(submissions: Submissions, scheme: "Scheme | None") -> dict[str, int]:
    """Count what was handed in and is no vote, by reason. Reasons that never occur are left out.

    The reasons are the statuses other than ``answered``, then ``replaced`` (by the same
    person's later submission in that round) and ``leftover`` (answers to questions that were
    not asked).
    """
    status = submissions.records["status"]
    counts = {str(key): int(n) for key, n in status.value_counts().items() if key != ANSWERED}
    rows = standing_rows(submissions.records, "every-round", repeats=submissions._has_repeats)
    answered = (status == ANSWERED).to_numpy()
    answers = submissions.answers.iloc[rows[answered[rows]]]
    counts["replaced"] = int(answered.sum()) - len(answers)
    counts["leftover"] = int(
        answers.count().sum() - without_leftovers(answers, scheme).count().sum()
    )
    return {reason: n for reason, n in sorted(counts.items()) if n}
