"""Turns values into text cells, and columns of cells into a table."""

import datetime
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tercet.core.errors import counted
from tercet.core.text import label_key
from tercet.formats.tables import limits
from tercet.formats.tables.header import is_unnamed, spells_out
from tercet.formats.tables.table import Table
from tercet.formats.tables.text_files import read_options

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_FIGURE = re.compile(r"[-+]?[\d.,\s]+%?")
# Apostrophes already there count as part of the start, so that the guard can be taken off again.
_RISKY = r"'*[ \t\r\n]*[=+\-@]"
_STARTS_RISKY = re.compile(_RISKY)
_NUMBER = re.compile(r"[-+]\d*\.?\d+(e[-+]?\d+)?")


def cell_text(value: object) -> str:
    """Write a value as a spreadsheet shows it. Lists and objects become JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, list | tuple | dict):
        return orjson.dumps(value, default=str).decode()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[pa.Array]:
    """Transpose rows that all have `width` cells or more."""
    return [pa.array([row[column] for row in rows], pa.string()) for column in range(width)]


def new_table(
    names: Sequence[str],
    columns: Sequence[pa.Array | pa.ChunkedArray],
    numbers: Sequence[int] | NDArray[np.int64],
    path: Path,
    notes: Sequence[str] = (),
    *,
    unit: str = "line",
    sheet: str | None = None,
    hidden: bool = False,
) -> Table:
    """Make a table without its empty rows and its empty, unnamed columns."""
    table = Table(pd.DataFrame(), path, sheet, list(notes), unit, hidden)
    used = np.zeros(len(numbers), dtype=bool)
    kept = {}
    for name, cells in zip(names, columns, strict=True):
        if pc.any(spaces := pc.utf8_is_space(cells)).as_py():
            cells = pc.if_else(spaces, "", cells)
        if blanks := read_options().blanks:
            named = [cell for cell in cells.unique().to_pylist() if label_key(cell) in blanks]
            cells = pc.if_else(pc.is_in(cells, pa.array(named, cells.type)), "", cells)
        sizes = np.asarray(pc.binary_length(cells))
        if sizes.max(initial=0) > limits.CELL_CHARACTERS:
            _check_length(np.asarray(pc.utf8_length(cells)), name, numbers, table)
        if sizes.any() or not is_unnamed(name):
            kept[name] = cells
            used |= sizes > 0
    frame = pa.table(kept).to_pandas() if kept else pd.DataFrame(index=numbers)
    frame.index = pd.Index(numbers)
    return replace(table, frame=frame if used.all() else frame[used])


def _check_length(
    lengths: NDArray[np.int32], name: str, numbers: Sequence[int] | NDArray[np.int64], table: Table
) -> None:
    if lengths.max() > limits.CELL_CHARACTERS:
        raise limits.past_limit(
            f"A cell of {lengths.max():,} characters in the column {name!r}",
            f"{limits.CELL_CHARACTERS:,}",
            table.path,
            table.place(int(numbers[int(lengths.argmax())])),
            "Shorten or remove it.",
        )


def data_rows(table: Table, header: Sequence[str]) -> Table:
    """Leave out the rows that are no data: more headings, copies of the header, and totals."""
    table = _without_captions(table)
    frame, notes = table.frame, list(table.notes)
    names = [cell for cell in header if cell.strip()]
    if frame.shape[1] < 2 or frame.empty:
        return table
    last = [cell.strip() for cell in frame.iloc[-1].tolist() if cell]
    if len(frame) > 1 and _TOTAL.fullmatch(last[0]) and all(map(_FIGURE.fullmatch, last[1:])):
        notes.append(f"the totals in {table.unit} {frame.index[-1]} are left out")
        frame = frame.iloc[:-1]
    named = [name for name in frame.columns if not is_unnamed(name)]
    if len(named) == len(names) > 1:
        copies = frame.index[frame[named[-1]] == names[-1]]
        for name, cell in zip(named, names, strict=True):
            if len(copies):
                copies = copies[frame.loc[copies, name].str.lstrip("\ufeff") == cell]
        unnamed = frame.loc[copies].drop(columns=named)
        copies = copies[(unnamed == "").all(axis=1).to_numpy()]
        if len(copies):
            notes.append(f"{counted(len(copies), 'repeat')} of the header left out")
            frame = frame.drop(index=copies)
    return replace(table, frame=frame, notes=notes)


def _without_captions(table: Table) -> Table:
    """Qualtrics puts each column's question under its name, and in CSV a row of ids under that."""
    if len(table.frame) < 2:
        return table
    first, second = (table.frame.iloc[number].to_dict() for number in (0, 1))
    has_ids = any(cell.startswith('{"ImportId":') for cell in second.values())
    if not (has_ids or spells_out(list(map(str, first)), list(first.values()))):
        return table
    return replace(
        table,
        frame=table.frame.iloc[1 + has_ids :],
        notes=[*table.notes, f"{table.unit} {table.frame.index[0]} is a second row of headings"],
        captions={str(name): cell for name, cell in first.items()},
    )


def guard(cell: str) -> str:
    """Put an apostrophe before a cell that starts like a formula and is not a plain number."""
    return f"'{cell}" if _STARTS_RISKY.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguard(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Take off the apostrophes that `guard` puts on."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_RISKY})", r"\1", max_replacements=1)
