"""Tables of votes that Tercet wrote, which mix the first pass with later votes and mark which."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from tercet.core.files import StrPath
from tercet.formats.tables.reading import data_sheets, may_have_column, read_tables

_SIGNATURE = {"annotator", "label", "first_pass"}
# A release repeats a label's marked words under "spans".
NO_ANSWERS = ["first_pass", "whole_first_pass", "first", "latest", "excluded", "reason", "spans"]


def is_marked(columns: Collection[object]) -> bool:
    return set(columns) >= _SIGNATURE


def read_marked(source: StrPath | pd.DataFrame) -> pd.DataFrame | None:
    """Return a file or a frame if it has the marks, and otherwise None."""
    if isinstance(source, pd.DataFrame):
        return source if is_marked(source.columns) else None
    if not may_have_column(source, "first_pass"):
        return None
    first, *others = data_sheets(read_tables(Path(source)))
    return first.frame if is_marked(first.frame.columns) and not others else None


def is_set(table: pd.DataFrame, mark: str, *, absent: bool = False) -> "pd.Series[bool]":
    if mark not in table:
        return pd.Series(absent, table.index)
    cells = table[mark]
    return cells if cells.dtype == bool else cells.astype(str).str.lower().isin(["true", "1"])
