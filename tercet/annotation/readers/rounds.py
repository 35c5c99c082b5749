"""Which round each submission is of, and which round came first. The headline rests on both."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tercet.annotation.readers.codes import natural_order, renamed, repeated
from tercet.annotation.readers.part import Part
from tercet.annotation.readers.stack import Stack
from tercet.core.errors import listing
from tercet.core.text import label_key

STAGE = re.compile(r"[ _-]*(?<![a-z])(round|batch|part)[ _-]?(\d+)[ _-]*", re.IGNORECASE)


def rounds_from_names(parts: Sequence[Part]) -> None:
    """Read ``round2.csv``, or a worksheet ``Round 2``, as that round."""
    for part in parts:
        stage = STAGE.search(f"{part.sheet or ''} {part.path.stem}")
        if stage and stage[1].lower() == "round" and "round" not in part.rows:
            part.rows["round"] = repeated(stage[2], len(part.rows))


def ordered_rounds(stack: Stack, records: pd.DataFrame) -> pd.Categorical:
    """Order rounds by their numbers if they differ in nothing else, else by time, else as met."""
    cells = stack.column("round")
    cells = renamed(cells, [label_key(name) for name in cells.categories])
    names = cells.categories.tolist()
    starts = pd.Series([None])
    if "submitted_at" in records:
        starts = records["submitted_at"].groupby(cells, observed=False).min()
    if len({re.sub(r"\d+", "", name) for name in names}) == 1:
        names.sort(key=natural_order)
    elif starts.notna().all() and starts.is_unique:
        names.sort(key=lambda name: starts[name])
    elif records.duplicated(["item", "annotator"]).any():
        stack.warnings.append(
            f"Nothing gives the order of the rounds, so it is taken from the rows: {listing(names)}"
            ". Only each person's first round on an item is in the headline. If the order is "
            "wrong, number the rounds."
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
