"""Makes whole submissions of a file's rows, and puts their rounds in order."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError, counted, listing
from tercet.core.submissions import ANSWERED, SKIPPED, Submissions
from tercet.core.text import label_key
from tercet.formats.votes.codes import natural_order, renamed, repeated
from tercet.formats.votes.file_votes import FileVotes, Stack
from tercet.formats.votes.unclear import Choice, offering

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


STAGE = re.compile(r"[ _-]*(?<![a-z])(round|batch|part)[ _-]?(\d+)[ _-]*", re.IGNORECASE)


def rounds_from_names(parts: Sequence[FileVotes]) -> None:
    """Read ``round2.csv``, or a worksheet ``Round 2``, as that round."""
    for part in parts:
        stage = STAGE.search(f"{part.sheet or ''} {part.path.stem}")
        if stage and stage[1].lower() == "round" and "round" not in part.rows:
            part.rows["round"] = repeated(stage[2], len(part.rows))


def ordered_rounds(stack: Stack, records: pd.DataFrame, given: Sequence[str]) -> pd.Categorical:
    """Order rounds as given, else by their numbers if they differ in nothing else, else by time."""
    cells = stack.column("round")
    cells = renamed(cells, [label_key(name) for name in cells.categories])
    names = cells.categories.tolist()
    starts = pd.Series([None])
    if "submitted_at" in records:
        starts = records["submitted_at"].groupby(cells, observed=False).min()
    if given:
        if sorted(order := list(map(label_key, given))) != sorted(names):
            raise InputError(
                "--round-order must name each round once.", f"They are {listing(names, 30)}."
            )
        names = order
    elif len({re.sub(r"\d+", "", name) for name in names}) == 1:
        names.sort(key=natural_order)
    elif starts.notna().all() and starts.is_unique:
        names.sort(key=lambda name: starts[name])
    elif (
        records[["item", "annotator"]]
        .assign(round=cells)
        .drop_duplicates()
        .duplicated(["item", "annotator"])
        .any()
    ):
        error = stack.parts[0].error(
            f"Nothing says which of the rounds {listing(names)} came first, and only a person's "
            "first round on an item is in the headline.",
            "Name them, earliest first, with --round-order.",
        )
        orders = (names, names[::-1])
        raise offering(
            error, *(Choice(f"If {one[0]!r} came first", {"round_order": one}) for one in orders)
        )
    if len(names) > 1:
        stack.reading.append(f"The rounds, earliest first: {listing(names)}.")
    return cells.reorder_categories(names, ordered=True)


def refuse_overlaid_sheets(stack: Stack, records: pd.DataFrame) -> None:
    """Stop where one worksheet would replace most of another's votes, as if it corrected them."""
    sheets = [(n, part) for n, part in enumerate(stack.parts) if part.sheet is not None]
    if len(sheets) < 2:
        return
    key = [name for name in ("item", "annotator", "round") if name in records]
    work = records.groupby(key, observed=True, dropna=False).ngroup().to_numpy()
    for position, (one, earlier) in enumerate(sheets):
        for other, later in sheets[position + 1 :]:
            if earlier.path != later.path or set(earlier.answers).isdisjoint(later.answers):
                continue
            covered = np.isin(work[stack.part_numbers == one], work[stack.part_numbers == other])
            if 2 * covered.sum() > len(covered):
                raise later.error(
                    f"This has the same items and annotators as the worksheet {earlier.sheet!r}, "
                    "and would replace its votes.",
                    "Read one with --sheet NAME. If they are rounds, name them Round 1 and Round "
                    "2; if they are questions, put the question in the columns' names.",
                )
