"""Makes whole submissions of rows that are copies, or that each hold only some questions."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.annotation.readers.stack import Stack
from tercet.core.errors import counted
from tercet.core.submissions import ANSWERED, SKIPPED, Submissions

_NOT_HELD = -2  # the row's file does not have the question, unlike -1 for no answer


def whole_submissions(
    stack: Stack, submissions: Submissions
) -> tuple[Submissions, NDArray[np.intp]]:
    """Return the submissions, and the row of the stack that each one stands on."""
    kept = ~_copies(stack, submissions.records)
    if not kept.all():
        copies = counted(int((~kept).sum()), "submission")
        stack.reading.append(f"Read once: {copies} that the files list more than once.")
    questions = submissions.answers.shape[1]
    if any(part.one_answer_a_row or part.answers.shape[1] < questions for part in stack.parts):
        submissions, kept = _completed(stack, submissions, kept)
    return submissions if kept.all() else submissions.take(kept), np.flatnonzero(kept)


def _copies(stack: Stack, records: pd.DataFrame) -> NDArray[np.bool_]:
    from_server = np.array([part.server_ids for part in stack.parts])[stack.part_numbers]
    if not from_server.any() or "source_id" not in records:
        return np.zeros(len(records), dtype=bool)
    key = [name for name in ("item", "annotator", "source_id", "submitted_at") if name in records]
    # The copy that knows of a rejection or an overwrite is the one to keep.
    order = np.argsort((records["status"] == ANSWERED).to_numpy(), kind="stable")
    copies = records.iloc[order].duplicated(key).sort_index().to_numpy()
    return np.asarray(copies & from_server & records["source_id"].notna().to_numpy())


def _completed(
    stack: Stack, submissions: Submissions, kept: NDArray[np.bool_]
) -> tuple[Submissions, NDArray[np.bool_]]:
    """Carry each person's answers into their later rows that do not hold those questions.

    A later submission replaces the whole of an earlier one, so without this the answers in one
    file would wipe out those to other questions in another.
    """
    records, answers = submissions.records.copy(), submissions.answers.copy()
    rows = np.flatnonzero(kept & records["status"].isin([ANSWERED, SKIPPED]).to_numpy())
    key = [name for name in ("item", "annotator", "round") if name in records]
    person = records.iloc[rows].groupby(key, observed=True, dropna=False, sort=False).ngroup()
    times: NDArray[np.int64] = np.zeros(len(rows), dtype=np.int64)
    if "submitted_at" in records:
        given = records["submitted_at"].iloc[rows]
        times = pd.DatetimeIndex(given).asi8
        times = np.where(given.isna(), pd.Series(times).groupby(person.to_numpy()).cummax(), times)
    order = np.lexsort((times, person))
    rows, person = rows[order], person.to_numpy()[order]
    has_next = np.append(person[1:] == person[:-1], False)[: len(rows)]
    replaced = np.zeros(len(rows), dtype=bool)
    for name in answers:
        codes = answers[name].array.codes.copy()
        own = _held(stack, name, codes)[rows]
        latest = np.maximum.accumulate(np.where(own != _NOT_HELD, np.arange(len(rows)), 0))
        carried = np.where(person[latest] == person, own[latest], _NOT_HELD)
        replaced |= (carried >= 0) & (np.roll(own, -1) != _NOT_HELD)
        codes[rows] = np.maximum(carried, -1)
        answers[name] = pd.Categorical.from_codes(codes, dtype=answers[name].dtype)
    absorbed = has_next & ~replaced & (records["status"] == ANSWERED).to_numpy()[rows]
    kept = kept.copy()
    kept[rows[absorbed]] = False
    _gather_details(records, rows, absorbed)
    with_answers = rows[answers.iloc[rows].notna().any(axis=1).to_numpy()]
    records.loc[with_answers, "status"] = ANSWERED
    if absorbed.any():
        stack.reading.append("A person's answers to an item's questions make one submission.")
    return Submissions(records, answers), kept


def _held(stack: Stack, question: str, codes: NDArray[np.int_]) -> NDArray[np.int_]:
    has = np.array([question in part.answers for part in stack.parts])[stack.part_numbers]
    single = np.array([part.one_answer_a_row for part in stack.parts])[stack.part_numbers]
    return np.where(has & ~(single & (codes < 0)), codes, _NOT_HELD)


def _gather_details(
    records: pd.DataFrame, rows: NDArray[np.intp], absorbed: NDArray[np.bool_]
) -> None:
    """Give the row that stands the seconds and the comments of those that it absorbs."""
    run = np.cumsum(np.append(True, ~absorbed[:-1]))[: len(rows)]
    if "seconds" in records:
        total = records["seconds"].iloc[rows].groupby(run).transform("sum", min_count=1)
        records.loc[rows, "seconds"] = total
    if "comment" in records:
        comments = records["comment"].astype(object)
        given = (
            pd.DataFrame({"run": run, "comment": comments.to_numpy()[rows]})
            .dropna()
            .drop_duplicates()
        )
        joined = given.groupby("run")["comment"].agg("\n".join)
        comments.iloc[rows] = joined.reindex(run).to_numpy(dtype=object)
        records["comment"] = comments.astype("category")
