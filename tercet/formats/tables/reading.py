"""Tells a file's format from its content, and reads it as a table of text."""

import json
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tercet.core.errors import InputError, listing, suggestion
from tercet.core.files import StrPath, existing_file
from tercet.core.text import name_key
from tercet.formats.tables import limits
from tercet.formats.tables.cells import cell_text, new_table
from tercet.formats.tables.class_labels import with_label_names
from tercet.formats.tables.delimited import read_delimited
from tercet.formats.tables.documents import read_records
from tercet.formats.tables.header import column_names, usual_names
from tercet.formats.tables.table import Table
from tercet.formats.tables.workbook import read_workbook

# Wherever a table's path is taken, so is a frame. Messages call it by this name.
TableSource: TypeAlias = StrPath | pd.DataFrame
FRAME = Path("DataFrame")


def read_parquet(path: Path) -> list[Table]:
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(path)
        limits.check_shape(about.num_rows, about.num_columns, path)
        groups = map(about.row_group, range(about.num_row_groups))
        _check_unpacked(sum(group.total_byte_size for group in groups), path)
        # That size counts a repeated text once, so texts stay packed until they are measured.
        texts = [one.name for one in about.schema.to_arrow_schema() if _is_text(one.type)]
        with pq.ParquetFile(path, metadata=about, read_dictionary=texts) as file:
            table = file.read()
        _check_unpacked(sum(map(_text_bytes, table.columns)), path)
        table, numbered = with_label_names(table, path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            "This is not a whole Parquet file.", "Save or download it again.", path=path
        ) from error
    # pandas stores a row index that is not 0, 1, 2... under a name of its own.
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    columns = [_as_text(column) for column in table.columns]
    read = new_table(column_names(names), columns, range(1, len(table) + 1), path, unit="row")
    return [replace(read, numbered=numbered)]


def _check_unpacked(size: int, path: Path) -> None:
    if size > limits.FILE_BYTES:
        limit = limits.megabytes(limits.FILE_BYTES)
        raise limits.past_limit("The file's unpacked size", limit, path)


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _text_bytes(column: pa.ChunkedArray) -> int:
    if not (pa.types.is_dictionary(column.type) and _is_text(column.type)):
        return 0
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(one).as_py() or 0 for one in lengths)


def frame_table(frame: pd.DataFrame, path: Path = FRAME) -> Table:
    """Make a table of a frame, with its index if that has a name. Rows count from 0."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame]
    columns = []
    for _, cells in frame.items():
        try:
            columns.append(_as_text(pa.array(cells, from_pandas=True)))
        except (pa.ArrowException, TypeError, OverflowError):  # values of mixed types
            values = cells.astype(object).where(cells.notna(), None)
            columns.append(pa.array(map(cell_text, values), pa.large_string()))
    return new_table(column_names(names), columns, range(len(frame)), path, unit="row")


def _as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if _is_text(kind) or pa.types.is_integer(kind):
        return pc.fill_null(column.cast(pa.large_string()), "")
    return pa.array([cell_text(value) for value in column.to_pylist()], pa.large_string())


_READERS: dict[str, Callable[[Path], list[Table]]] = {
    "delimited": read_delimited,
    "json": read_records,
    "parquet": read_parquet,
    "workbook": read_workbook,
}
_SIGNATURES = {b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1": "parquet"}
_SUFFIXES = {".json": "json", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet"}
_SUFFIXES |= {".xlsx": "workbook", ".xlsm": "workbook", ".ods": "workbook"}
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh9", b"\xfd7zXZ")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_HEADER_BYTES = 16_384
_JSON_START = re.compile(r'(\[\s*)?\{\s*["}]|\[\s*\]\s*\Z')
_PROSE_SHEET = re.compile(
    "readme|notes?|instructions?|guidelines?|legend|codebook|about|info|help|cover|summary"
)


def file_format(path: StrPath) -> str:
    """Return ``delimited``, ``json``, ``parquet`` or ``workbook``. Content outranks the suffix."""
    path = existing_file(path)
    with path.open("rb") as file:
        head = file.read(4096)
    if head[:4] in _SIGNATURES:
        return _SIGNATURES[head[:4]]
    if path.name.startswith("~$"):
        raise InputError(
            f"Excel keeps this file while {path.name[2:]} is open, perhaps with unsaved changes.",
            "Save and close that workbook. If this file stays, delete it.",
            path=path,
        )
    text = head.decode(json.detect_encoding(head), "ignore").lstrip()
    if head.startswith(_COMPRESSED):
        raise InputError("The file is compressed.", "Unpack it, and name its contents.", path=path)
    if text.startswith("%PDF") or len(_CONTROL.findall(text)) > 2 + len(text) // 50:
        mend = "Give a CSV, TSV, xlsx, JSON, JSONL or Parquet file."
        raise InputError("This is not a text file or a table.", mend, path=path)
    if text.lower().startswith(("<!doctype", "<html", "<?xml")):
        cause = "This is a web page or XML, not a table."
    elif text.startswith("version https://git-lfs"):
        cause = "This is a Git LFS pointer, not the data."
    else:
        by_suffix = _SUFFIXES.get(path.suffix.lower(), "delimited")
        return "json" if _JSON_START.match(text) else by_suffix
    raise InputError(cause, "Download the raw file itself, or export it as CSV.", path=path)


def may_have_column(path: StrPath, name: str) -> bool:
    """Look for a name near the start of a file, which is far quicker than reading the table."""
    kind = file_format(path)
    try:
        if kind == "parquet":
            import pyarrow.parquet as pq

            return name in pq.read_schema(path).names
        if kind == "workbook":
            with zipfile.ZipFile(path) as book:
                starts = [book.open(part).read(_HEADER_BYTES) for part in book.namelist()]
        else:
            with Path(path).open("rb") as file:
                starts = [file.read(_HEADER_BYTES).replace(b"\0", b"")]  # UTF-16 too
    except Exception:  # whatever is wrong with the file, reading it will say so
        return False
    return any(name.encode() in start for start in starts)


def read_tables(path: TableSource) -> list[Table]:
    """Read every table of a file: one for each worksheet that is not empty. A frame is one."""
    if isinstance(path, pd.DataFrame):
        return [frame_table(path)]
    tables = _READERS[file_format(path)](Path(path))
    if not tables:
        raise InputError("The file is blank.", "Save or download it again.", path=path)
    return tables


def read_table(path: TableSource, *, sheet: str | None = None) -> Table:
    """Read a CSV, TSV, workbook, JSON, JSONL or Parquet file that holds one table, or a frame.

    Args:
        sheet: the worksheet to read. It is needed only where several hold data.
    """
    tables = data_sheets(read_tables(path), sheet=sheet)
    if len(tables) > 1:
        raise InputError(
            f"Several worksheets hold data: {listing(table.sheet for table in tables)}.",
            "Name one with --sheet NAME, or save it as a file of its own.",
            path=tables[0].path,
        )
    return tables[0]


def data_sheets(tables: Sequence[Table], *, sheet: str | None = None) -> list[Table]:
    """Keep the named worksheet of one file, or else those with data. A note names the rest."""
    if sheet is not None and tables[0].sheet is not None:
        tables = [_named(tables, sheet)]
    kept = [table for table in tables if not table.frame.empty]
    if not kept:
        raise tables[0].error("There are no rows of data.", "Check that this is the right file.")
    tests: tuple[Callable[[Table], bool], ...] = (
        lambda table: not table.hidden,
        lambda table: not _PROSE_SHEET.fullmatch(name_key(table.sheet or "")),
        lambda table: table.frame.shape[1] > 1 or usual_names(list(table.frame.columns)) > 0,
    )
    for holds_data in tests:
        kept = list(filter(holds_data, kept)) or kept
    names = {table.sheet for table in kept}
    if others := [table.sheet for table in tables if table.sheet not in names]:
        note = f"worksheets passed over: {listing(others)}"
        kept[0] = replace(kept[0], notes=[*kept[0].notes, note])
    return kept


def _named(tables: Sequence[Table], sheet: str) -> Table:
    names = [table.sheet or "" for table in tables]
    for same in (str, name_key):
        for name, table in zip(names, tables, strict=True):
            if same(name) == same(sheet):
                return table
    raise InputError(
        f"There is no worksheet {sheet!r} with anything in it.",
        f"{suggestion(sheet, names)}The worksheets are {listing(names, 30)}.",
        path=tables[0].path,
    )
