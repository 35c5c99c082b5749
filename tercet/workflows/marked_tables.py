"""Tables of votes that Tercet wrote itself: `study_votes`, and a release's ``votes.parquet``.

They mix the first pass with later votes, and mark which is which. Read as plain votes, they
would give the agreement after revisits and exclusions as if it were the headline.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from tercet.core.errors import InputError, counted
from tercet.core.files import StrPath
from tercet.core.submissions import REVISIT, SECOND_LOOK
from tercet.core.tables.reading import data_sheets, may_have_column, read_tables

Wanted = Literal["first-pass", "latest"]

_SIGNATURE = {"annotator", "label", "first_pass"}
_MARKS = ["first_pass", "whole_first_pass", "first", "latest", "excluded", "reason"]


def marked_table(source: pd.DataFrame | Sequence[StrPath]) -> pd.DataFrame | None:
    """Return the source as one frame if it has the marks, and otherwise None."""
    if isinstance(source, pd.DataFrame):
        return source if set(source) >= _SIGNATURE else None
    tables = {
        Path(path).resolve(): data_sheets(read_tables(path))
        for path in source
        if may_have_column(path, "first_pass")
    }
    marked = {
        path: sheets[0].frame
        for path, sheets in tables.items()
        if len(sheets) == 1 and set(sheets[0].frame) >= _SIGNATURE
    }
    if not marked:
        return None
    if len({Path(path).resolve() for path in source}) > 1:
        raise InputError(
            "This table comes from a study, and marks which of its votes count.",
            "Name it alone, without other files.",
            path=next(iter(marked)),
        )
    return next(iter(marked.values()))


def wanted_votes(table: pd.DataFrame, wanted: Wanted) -> tuple[pd.DataFrame, list[str]]:
    """Return the wanted rows without their marks, and a sentence on what was left out."""
    first_pass = _is_set(table, "first_pass")
    if wanted == "latest":
        # A table that was cut down to the first pass has no later votes to prefer.
        kept = _is_set(table, "latest", absent=True) | first_pass.all()
        kept &= ~_is_set(table, "excluded")
        why = "that a later vote replaced, or by excluded annotators"
        # Answers from different rounds now stand side by side, as one submission.
        table = table.drop(columns=["round", "submitted_at"], errors="ignore")
    else:
        _require_whole_first_pass(table)
        kept, why = first_pass, "that are not marked 'first_pass'"
    left_out = int((~kept).sum())
    reading = [f"Left out: {counted(left_out, 'row')} {why}."] if left_out else []
    return table[kept.to_numpy()].drop(columns=_MARKS, errors="ignore"), reading


def _is_set(table: pd.DataFrame, mark: str, *, absent: bool = False) -> "pd.Series[bool]":
    if mark not in table:
        return pd.Series(absent, table.index)
    cells = table[mark]
    return cells if cells.dtype == bool else cells.astype(str).str.lower().isin(["true", "1"])


def _require_whole_first_pass(table: pd.DataFrame) -> None:
    """What is left of a first pass after revisits is its undisputed part, and flatters it."""
    # Where somebody answered twice, a whole table also has the answer that was replaced.
    if "first" in table or "reason" not in table:
        repeated = ~_is_set(table, "first", absent=True)
    else:
        repeated = table["reason"].isin([REVISIT, SECOND_LOOK]) & ~_is_set(table, "first_pass")
    cut_to_latest = repeated.any() and _is_set(table, "latest").all()
    whole = _is_set(table, "whole_first_pass", absent=True).all()
    if cut_to_latest or not whole or not _is_set(table, "first_pass").any():
        raise InputError(
            "These are votes after second looks or exclusions. Agreement is measured on the first "
            "pass, which is not all here.",
            'Give `agree` the study itself, `study_votes(study, which="first-pass")`, or the whole '
            "of a release's table of votes.",
        )
