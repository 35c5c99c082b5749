"""Submissions: what annotators handed in, and which of it later events leave in force."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

if TYPE_CHECKING:
    pass

_SLOTS = 16


def repeated_pair(item: NDArray[np.int_], annotator: NDArray[np.int_]) -> tuple[int, int] | None:
    """Return an item's and an annotator's code, each from -1 up, that share two rows or more."""
    if not len(item):
        return None
    # Rows that repeat each other fall in one slot, and few other rows do. The counts are single
    # bytes, so where they might have wrapped round, every row is looked at.
    slot = (item.astype(np.intp) + 1) * _SLOTS + (annotator & (_SLOTS - 1))
    counts = np.zeros(slot.max() + 1, dtype=np.uint8)
    np.add.at(counts, slot, np.uint8(1))
    rows = np.flatnonzero((counts[slot] > 1) | (counts.sum(dtype=np.intp) != len(slot)))
    width = int(annotator.max()) + 2
    pairs = np.sort((item[rows].astype(np.intp) + 1) * width + annotator[rows] + 1)
    if not len(again := pairs[1:][pairs[1:] == pairs[:-1]]):
        return None
    return int(again[0]) // width - 1, int(again[0]) % width - 1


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


@dataclass(frozen=True)
class Submissions:
    """What annotators handed in, one row per submission, in the order of import.

    Attributes:
        records: the columns ``item``, ``annotator`` and ``status``. Optional: ``round`` (an
            ordered categorical, earliest first), ``guidelines``, ``reason`` (planned where
            absent), ``source_id``, ``submitted_at`` (UTC), ``seconds``, ``comment``, ``file``,
            ``position`` (in the order of assignment), ``excluded`` (from that round alone),
            ``annotator_kind``, and ``asked`` (a JSON array of the questions that it speaks of;
            empty means all).
        answers: the same rows, with one column per question. A missing cell is no answer.
    """

    records: pd.DataFrame
    answers: pd.DataFrame

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def has_repeats(self) -> bool:
        return _any_pair_repeats(self.records)

    @cached_property
    def marks_by_scheme(self) -> dict[str, Any]:
        """Where `core.votes` keeps what it has worked out, as one report asks several times."""
        return {}

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp] | pd.Series) -> "Submissions":
        """Return the rows under a mask, or at the given positions."""
        rows = np.asarray(rows)
        return Submissions(
            self.records.iloc[rows].reset_index(drop=True),
            self.answers.iloc[rows].reset_index(drop=True),
        )


def joint_codes(records: pd.DataFrame, *columns: str) -> NDArray[np.int64]:
    codes = np.zeros(len(records), dtype=np.int64)
    for position, column in enumerate(columns):
        values = records[column].astype("category").cat
        if position >= 2:
            codes = pd.factorize(codes)[0]  # keeps the product within 64 bits
        codes = codes * (len(values.categories) + 1) + values.codes.to_numpy() + 1
    return codes


def source_times(records: pd.DataFrame, pair: NDArray[np.int64]) -> NDArray[np.int64]:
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


def standing_rows(records: pd.DataFrame) -> NDArray[np.intp]:
    """Return the position of each person's last submission on each item in each round."""
    rows = in_force(records)
    if not len(rows) or not _any_pair_repeats(records):
        return rows
    records = records.iloc[rows]
    rounds = round_numbers(records)
    unit = pd.factorize(joint_codes(records, "item", "annotator"))[0] * (rounds.max() + 1) + rounds
    order = np.lexsort((source_times(records, unit), unit))
    return np.sort(rows[order[np.append(np.diff(unit[order]) != 0, True)]])


def in_force(records: pd.DataFrame) -> NDArray[np.intp]:
    """Return the answers, skips and retractions that nothing recorded later has voided."""
    status = records["status"]
    kept = status.isin(REPLACING).to_numpy()
    # A rejection voids that work as imported so far. It can be approved after all.
    for verdict, scope in ((REJECTED, "source_id"), (RETRACTED, "round")):
        voiding = (status == verdict).to_numpy()
        if voiding.any() and scope in records:
            work = joint_codes(records, "item", "annotator", scope)
            voided = pd.Series(voiding[::-1]).groupby(work[::-1]).cummax().to_numpy()[::-1]
            kept = kept & (voiding | ~voided)
    return np.flatnonzero(kept)


def round_numbers(records: pd.DataFrame) -> NDArray[np.int64]:
    if "round" not in records:
        return np.zeros(len(records), dtype=np.int64)
    numbers: NDArray[np.int64] = records["round"].astype("category").cat.codes.to_numpy(np.int64)
    return numbers + 1  # a missing round is -1


def has_reason(records: pd.DataFrame, reason: str) -> NDArray[np.bool_]:
    if "reason" not in records:
        return np.full(len(records), reason == PLANNED)
    marked: NDArray[np.bool_] = (records["reason"] == reason).to_numpy()
    return marked
