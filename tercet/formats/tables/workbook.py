"""Reads the worksheets of xlsx, xls and ods workbooks."""

import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from tercet.core.errors import InputError, counted
from tercet.formats.tables import limits
from tercet.formats.tables.cells import cell_text, columns_of, data_rows, new_table
from tercet.formats.tables.header import (
    NO_HEADER,
    SAMPLE_ROWS,
    column_names,
    find_header,
    is_data,
    preamble_note,
)
from tercet.formats.tables.table import Table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br=["\']([A-Z]+)(\d+)["\'][^<>/]*>')
_NO_VALUE = re.compile(rb' t="e"[ >]|<c r="\w+"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_workbook(path: Path) -> list[Table]:
    import python_calamine as calamine

    try:
        notes = _survey(path)
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            tables = [
                _table(
                    book.get_sheet_by_name(sheet.name),
                    path,
                    notes,
                    hidden=sheet.visible != calamine.SheetVisibleEnum.Visible,
                )
                for sheet in book.sheets_metadata
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            ]
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        if "Cell limit" in str(error):
            raise _too_many_cells(path) from error
        raise InputError(
            "This is not a workbook that can be opened: it is damaged, locked with a password, "
            "or another kind of file.",
            "Open it and save it again as xlsx, with no password. Unpack a zip archive first.",
            path=path,
        ) from error
    return [table for table in tables if table is not None]


def _survey(path: Path) -> list[str]:
    """Check the size before parsing, which lays a worksheet out from A1 to its last cell.

    Returns notes on the cells that the parser gives as blank though they are not.
    """
    limit = limits.megabytes(limits.WORKBOOK_BYTES)
    if path.stat().st_size > limits.WORKBOOK_BYTES:
        raise limits.past_limit("The workbook's size", limit, path)
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise limits.past_limit("The workbook's unpacked size", limit, path)
        cells = unreadable = 0
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                with archive.open(name) as part:
                    area, blanked = _measure(part)
                cells, unreadable = cells + area, unreadable + blanked
    if cells > limits.WORKBOOK_CELLS:
        raise _too_many_cells(path)
    if not unreadable:
        return []
    return [
        f"the workbook has {counted(unreadable, 'cell')} with an error or a formula that was "
        "never calculated, read as blank"
    ]


def _too_many_cells(path: Path) -> InputError:
    mend = "Delete stray cells far from the table (Ctrl+End finds them), or save it as CSV."
    return limits.past_limit(
        "The workbook's area", f"{limits.WORKBOOK_CELLS:,} cells", path, mend=mend
    )


def _measure(part: IO[bytes]) -> tuple[int, int]:
    """Return a worksheet's area, and the number of its cells that have no value to read."""
    height = width = unreadable = 0
    tail = b""
    while chunk := part.read(1 << 22):
        text = tail + chunk
        found = _FILLED_CELL.findall(text)
        unreadable += sum(match.end() > len(tail) for match in _NO_VALUE.finditer(text))
        tail = chunk[-200:]
        height = max(height, max((int(row[:10]) for _, row in found), default=0))
        for letters in {letters[:4] for letters, _ in found}:
            width = max(width, sum((c - 64) * 26**n for n, c in enumerate(reversed(letters))))
    return height * width, unreadable


def _table(sheet: "CalamineSheet", path: Path, notes: list[str], *, hidden: bool) -> Table | None:
    bottom, right = sheet.end or (0, 0)
    if (bottom + 1) * (right + 1) > limits.WORKBOOK_CELLS:
        raise _too_many_cells(path)
    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    position = find_header(rows[:SAMPLE_ROWS])
    if position is None:
        # The table may start lower down than the sample reaches.
        position = next((n for n, row in enumerate(rows) if any(map(str.strip, row))), None)
    if position is None:
        return None
    notes = notes + preamble_note(rows, position, f"row {position + 1}")
    header = rows[position]
    has_header = not is_data(rows[position : position + SAMPLE_ROWS])
    if not has_header:
        notes, header, position = [*notes, NO_HEADER], [""] * len(header), position - 1
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        # A cell merged downwards shows its value in every row that it covers.
        if top < len(rows) and left < len(header) and (top > position or bottom == position):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    table = new_table(
        column_names(header, rows[position - 1] if position > 0 else ()),
        columns_of(rows[position + 1 :], len(header)),
        range(position + 2, len(rows) + 1),
        path,
        notes,
        unit="row",
        sheet=sheet.name,
        hidden=hidden,
    )
    return data_rows(replace(table, has_header=has_header), header)
