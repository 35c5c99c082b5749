"""Writes a frame in the format that the file's suffix names."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.files import StrPath, replacing
from tercet.formats.outputs import OutputKind, check_output
from tercet.formats.tables.cells import cell_text, guard
from tercet.formats.tables.reading import read_tables

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_OTHER_FORMAT = "Write a .csv, .jsonl or .parquet file instead."


def check_table(frame: pd.DataFrame, path: StrPath, *, inputs: Iterable[StrPath] = ()) -> None:
    """Stop if `write_table` would refuse this path. For a command that writes other files first."""
    _writer(Path(path))
    check_output(path, _table_like(frame), inputs=inputs)


def write_table(
    frame: pd.DataFrame,
    path: StrPath,
    *,
    inputs: Iterable[StrPath] = (),
    private: bool = False,
    own_file: bool = False,
) -> None:
    """Write a frame, without its index, as csv, tsv, xlsx, json, jsonl or parquet.

    The file appears whole or not at all. No cell can run as a formula, and `read_table` gives
    every text back as it was. Only an earlier table of the same kind is replaced.

    Args:
        inputs: the files that the same command reads, which are never replaced.
        private: make the file readable by its owner alone.
        own_file: the path is Tercet's, in a folder of its own, so whatever is there is replaced.
    """
    path = Path(path)
    writer = _writer(path)
    if not own_file:
        check_table(frame, path, inputs=inputs)
    with replacing(path, private=private) as scratch:
        try:
            writer(frame, scratch)
        except InputError as error:
            error.path = path
            raise


def _writer(path: Path) -> Callable[[pd.DataFrame, Path], None]:
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise InputError(
            "The file's suffix names no format that Tercet writes.",
            f"End the name in one of {listing(_WRITERS)}.",
            path=path,
        )
    return writer


def _rows(frame: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """Yield rows of plain Python values, with None for whatever is missing."""
    columns = [
        [
            None
            if absent
            else value.tolist()
            if isinstance(value, np.ndarray | np.generic)
            else value
            for value, absent in zip(cells.tolist(), cells.isna().tolist(), strict=True)
        ]
        for _, cells in frame.items()
    ]
    return zip(*columns, strict=True)


def _write_delimited(separator: str, frame: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        # With this line end the writer quotes a cell that holds either half of it.
        writer = csv.writer(file, delimiter=separator, lineterminator="\r\n")
        writer.writerow(guard(str(name)) for name in frame.columns)
        writer.writerows([guard(cell_text(value)) for value in row] for row in _rows(frame))


def _json_objects(frame: pd.DataFrame) -> Iterator[bytes]:
    names = [str(name) for name in frame.columns]
    for row in _rows(frame):
        yield orjson.dumps(dict(zip(names, row, strict=True)), default=cell_text)


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in _json_objects(frame))


def _write_json(frame: pd.DataFrame, path: Path) -> None:
    path.write_bytes(b"[\n" + b",\n".join(_json_objects(frame)) + b"\n]\n")


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    frame.to_parquet(path, index=False)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(frame) >= _EXCEL_ROWS or frame.shape[1] > _EXCEL_COLUMNS:
        raise InputError("The table is larger than a worksheet can be.", _OTHER_FORMAT)
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        widths = [10] * frame.shape[1]
        for number, row in enumerate([tuple(map(str, frame.columns)), *_rows(frame)]):
            for column, value in enumerate(row):
                text = cell_text(value)
                if type(value) in (int, float) and abs(float(text)) < 1e15:
                    sheet.write_number(number, column, value)
                elif text:
                    write_text_cell(sheet, number, column, text)
                widths[column] = max(widths[column], min(len(text) + 2, 80))
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
    path.write_bytes(packed.getvalue())


def check_cell(text: str, name: str, mend: str) -> None:
    """Stop if a worksheet would cut this text. Excel counts UTF-16 units, so an emoji is two."""
    if 2 * len(text) <= _EXCEL_CHARACTERS:
        return
    if (length := len(text.encode("utf-16-le", "surrogatepass")) // 2) > _EXCEL_CHARACTERS:
        raise InputError(
            f"{name} has {length:,} characters as Excel counts them, and a worksheet's cell holds "
            f"{_EXCEL_CHARACTERS:,}.",
            mend,
        )


def write_text_cell(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    """Write text into an XlsxWriter worksheet so that it is never a formula, link or markup."""
    check_cell(text, f"A text in row {row + 1}", _OTHER_FORMAT)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes a string of this shape for its own XML, and would not escape it.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".xlsx": _write_workbook,
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}


def _table_like(frame: pd.DataFrame) -> OutputKind:
    """Return the kind of output that a table is: one of the same columns, not filled in since."""
    layout = _layout([str(name) for name in frame.columns])

    def recognises(path: Path) -> bool:
        if path.suffix.lower() in (".json", ".jsonl") and path.stat().st_size < 10:
            return not path.read_bytes().strip(b"[]\n")  # without rows, JSON has no columns
        first, *other_sheets = read_tables(path)
        same_layout = _layout(list(first.frame.columns)) == layout
        return same_layout and not other_sheets and not _filled_in(first.frame)

    return OutputKind("table of this kind", recognises)


def _probability_columns(task: str, columns: Sequence[str]) -> list[str]:
    return [name for name in columns if name.startswith(f"p_{task}_")]


def _layout(columns: Sequence[str]) -> set[str]:
    """Name a table's columns, apart from those that vary with the options or the questions."""
    layout = set(columns)
    if {"confidence", "status"} <= layout:  # aggregated labels, with or without --details
        layout -= {"votes", "soft_label", "text"}
    for name in columns:
        if f"{name}_status" in columns:  # a question's gold, in a list of items
            layout -= {name, f"{name}_status"}
            if f"source_{name}" in layout:  # the question took the name of the item's own column
                layout = layout - {f"source_{name}"} | {name}
        elif probabilities := _probability_columns(name, columns):  # a task's predictions
            layout = layout - {name, *probabilities} | {"<predictions>"}
    return layout


def _filled_in(table: pd.DataFrame) -> bool:
    """Say whether a table has labels that its other columns show not to be Tercet's."""
    # Imported here, because pydantic is slow to load and reading a table needs none of it.
    from tercet.core.conditions import MISSING, TIE, WAITING
    from tercet.core.scheme import NOT_APPLICABLE

    columns = list(table.columns)
    for name in columns:
        labels = table[name]
        status = "status" if name == "label" else f"{name}_status"
        if status in columns:
            unlabelled = table[status].isin(["", TIE, WAITING, MISSING, NOT_APPLICABLE])
            if (unlabelled & ~labels.isin(["", NOT_APPLICABLE])).any():
                return True
        elif probabilities := _probability_columns(name, columns):
            shares = table[probabilities].apply(pd.to_numeric, errors="coerce")
            for column in probabilities:
                chosen = labels == column.removeprefix(f"p_{name}_")
                if (chosen & (shares[column] < shares.max(axis=1))).any():
                    return True
    return False
