"""Tells a file's format from its content, and picks the worksheet."""

import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tercet.core.errors import InputError, listing, suggestion
from tercet.core.files import StrPath, existing_file
from tercet.core.tables.delimited import read_delimited
from tercet.core.tables.documents import read_records
from tercet.core.tables.encoding import wide_encoding
from tercet.core.tables.header import usual_names
from tercet.core.tables.table import Table
from tercet.core.tables.typed import read_parquet
from tercet.core.tables.workbook import read_workbook
from tercet.core.text import name_key

_READERS: dict[str, Callable[[Path], list[Table]]] = {
    "delimited": read_delimited,
    "json": read_records,
    "parquet": read_parquet,
    "workbook": read_workbook,
}
_SIGNATURES = {b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1": "parquet"}
_SUFFIXES = {".json": "json", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet"}
_SUFFIXES |= {".xlsx": "workbook", ".xlsm": "workbook", ".ods": "workbook"}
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
    text = head.decode(wide_encoding(head) or "utf-8-sig", "ignore").lstrip()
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


def read_tables(path: StrPath) -> list[Table]:
    """Read every table of a file: one for each worksheet that is not empty."""
    tables = _READERS[file_format(path)](Path(path))
    if not tables:
        raise InputError("The file is blank.", "Save or download it again.", path=path)
    return tables


def read_table(path: StrPath, *, sheet: str | None = None) -> Table:
    """Read a CSV, TSV, workbook, JSON, JSONL or Parquet file that holds one table with rows.

    Args:
        sheet: the worksheet to read. It is needed only where several hold data.
    """
    tables = data_sheets(read_tables(path), sheet=sheet)
    if len(tables) > 1:
        raise InputError(
            f"Several worksheets hold data: {listing(table.sheet for table in tables)}.",
            "Name one with --sheet NAME, or save it as a file of its own.",
            path=path,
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
