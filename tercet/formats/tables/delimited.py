"""Reads CSV and TSV files: first the separator and the header, then the rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from tercet.core.errors import InputError, counted
from tercet.formats.tables import limits
from tercet.formats.tables.cells import columns_of, data_rows, guard, new_table, unguard
from tercet.formats.tables.header import (
    NO_HEADER,
    SAMPLE_ROWS,
    column_names,
    filled,
    find_header,
    is_data,
    preamble_note,
    usual_names,
)
from tercet.formats.tables.table import Table
from tercet.formats.tables.text_files import read_utf8

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
NO_SEPARATOR = "\x1f"  # for a file of one column

_SAMPLE_BYTES = 1_000_000
_DECLARED = re.compile(rb'"?sep=([,;\t|])"?[,;\t|]*[\r\n]', re.IGNORECASE)
_LINE_END = re.compile(rb"\r\n?|\n")
_FENCED = re.compile(rb"\s*```\w*(\r?\n.*?)```\s*", re.DOTALL)

Body = tuple[list[pa.Array | pa.ChunkedArray], NDArray[np.int64]]


@dataclass(frozen=True)
class Dialect:
    """How a file is laid out.

    Attributes:
        rows: the first rows, down to the header, which is the last of them.
        header_line: the line on which the header starts.
        header_end: the line on which it ends, or the one before it if it is a row of data.
        padded: whether a space follows each separator.
    """

    separator: str
    rows: list[list[str]]
    header_line: int
    header_end: int
    padded: bool

    @property
    def has_header(self) -> bool:
        return self.header_end >= self.header_line


def read_delimited(path: Path) -> list[Table]:
    limits.check_lines(path)
    raw = read_utf8(path)
    notes: list[str] = []
    if fenced := _FENCED.fullmatch(raw):
        raw = fenced[1]

    dialect = _find_dialect(raw, path.suffix.lower())
    if dialect is None:
        return []
    header = dialect.rows[-1]
    # A row is at least one byte, so only a large file needs its lines counted.
    rows = raw.count(b"\n") if len(raw) * len(header) > limits.CELLS else 0
    limits.check_shape(rows, len(header), path)
    if dialect.separator not in (NO_SEPARATOR, "\t" if path.suffix.lower() == ".tsv" else ","):
        notes.append(f"separated by {SEPARATORS[dialect.separator]}")
    notes += preamble_note(dialect.rows, len(dialect.rows) - 1, f"line {dialect.header_line}")
    if not dialect.has_header:
        notes.append(NO_HEADER)
        header = [""] * len(header)
    start = _offset_after(raw, dialect.header_end)
    has_marks = raw.find(b'"', start) >= 0
    quoted = has_marks and _quotes_enclose_cells(raw[start:], dialect, path)
    if has_marks and not quoted:
        notes.append("quotation marks are read as part of the text")
    columns, lines = _with_arrow(raw, start, dialect, quoted) or _by_row(
        raw[start:], dialect, quoted, path, notes
    )
    del raw
    plain = [unguard(column) for column in columns]
    if any(new is not old and not new.equals(old) for new, old in zip(plain, columns, strict=True)):
        notes.append("an apostrophe before =, +, - or @ is read as a guard against formulas")
    header = [cell[1:] if guard(cell[1:]) == cell else cell for cell in header]
    names = column_names(header, dialect.rows[-2] if len(dialect.rows) > 1 else ())
    table = new_table(names, plain, lines, path, notes)
    return [data_rows(replace(table, has_header=dialect.has_header), header)]


def _numbered_rows(
    raw: bytes, separator: str, *, padded: bool = False, quoted: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(raw), "utf-8", errors="ignore", newline=""),
        delimiter=separator,
        skipinitialspace=padded,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    for row in reader:
        yield line, row
        line = reader.line_num + 1


def _find_dialect(raw: bytes, suffix: str) -> Dialect | None:
    """Return the reading that fits the first lines best, or None for a blank file."""
    sample = raw[:_SAMPLE_BYTES]
    declared = _DECLARED.match(sample)
    separators = sorted(SEPARATORS, key=lambda mark: (mark == "\t") != (suffix in (".tsv", ".tab")))
    if declared:
        separators = [declared[1].decode()]
    readings = [
        _scored_dialect(sample, mark, skip=bool(declared)) for mark in (*separators, NO_SEPARATOR)
    ]
    scored = [reading for reading in readings if reading]
    return max(scored, key=lambda reading: reading[0])[1] if scored else None


def _scored_dialect(
    sample: bytes, separator: str, *, skip: bool, padded: bool = False
) -> tuple[tuple[bool, float, int], Dialect] | None:
    numbered = list(islice(_numbered_rows(sample, separator, padded=padded), skip, SAMPLE_ROWS))
    rows = [row for _, row in numbered]
    position = find_header(rows)
    if position is None:
        return None
    header = rows[position]
    if not padded and len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]):
        return _scored_dialect(sample, separator, skip=skip, padded=True)
    widths = Counter(len(row) for row in rows[position + 1 :] if filled(row))
    fitting = widths[len(header)] + sum(n for w, n in widths.items() if 1 < w < len(header)) / 2
    fit = (fitting + 1) / (widths.total() + 1) - position / 1000
    if len(header) == 1:
        # Any file reads as one column, so that has to give way to a separator that fits.
        if separator != NO_SEPARATOR:
            return None
        fit = -1 if any(mark in header[0] for mark in SEPARATORS) else 0.6
    line = numbered[position][0]
    end = line + sum(len(re.findall(r"\r\n?|\n", cell)) for cell in header)
    if is_data(rows[position:]):
        end = line - 1
    dialect = Dialect(separator, rows[: position + 1], line, end, padded)
    return (usual_names(header) > 0, round(fit, 2), len(header)), dialect


def _line_at(raw: bytes, offset: int) -> int:
    """Return the number of the line that holds a byte."""
    ends = raw.count(b"\n", 0, offset)
    if b"\r" in raw:
        ends += raw.count(b"\r", 0, offset) - raw.count(b"\r\n", 0, offset)
    return ends + 1


def _offset_after(raw: bytes, line: int) -> int:
    if not line:
        return 0
    for number, end in enumerate(_LINE_END.finditer(raw), start=1):
        if number == line:
            return end.end()
    return len(raw)


def _quotes_enclose_cells(body: bytes, dialect: Dialect, path: Path) -> bool:
    """Tell quoting from quotation marks. A stray mark would swallow the rows that follow it."""
    mark, width = f"\\x{ord(dialect.separator):02x}", len(dialect.rows[-1])
    lead, plain_start = (
        (" *", f'[^ "{mark}\\r\\n]') if dialect.padded else ("", f'[^"{mark}\\r\\n]')
    )
    cell = f'{lead}(?:"[^"]*(?:""[^"]*)*" *|{plain_start}[^{mark}\\r\\n]*|)'
    whole = pa.array([body], pa.large_binary())
    sound = pc.match_substring_regex(whole, f"\\A(?:{cell}[{mark}\\r\\n])*{cell}\\z")[0].as_py()
    if sound and dialect.separator != "\t":
        return True
    separator = dialect.separator.encode()
    lines = [line for line in body.splitlines() if line]
    if all(line.count(separator) == width - 1 for line in lines):
        # Each line is a whole row, so quoting that joins lines is none.
        if dialect.separator in ("\t", NO_SEPARATOR):
            one_row = re.compile(f"(?:{cell}{mark})*{cell}".encode())
            return all(one_row.fullmatch(line) for line in lines if b'"' in line)
        if not any(line.count(b'"') % 2 for line in lines):
            return False
    if sound:
        return True
    misfits = [line for line in lines if line.count(separator) != width - 1]
    if misfits and all(line.count(separator) >= width and b'"' not in line for line in misfits):
        return False  # the marks are text, and the fault is a stray separator in another line
    good = re.match(f"(?:{cell}[{mark}\\r\\n])*+".encode(), body)
    raise InputError(
        "A cell starts with a quotation mark that is not closed at the cell's end.",
        'Put the whole cell in quotation marks and double those inside it ("a ""b"" c"). '
        "If the file is cut short, save or download it again.",
        path=path,
        row=dialect.header_end + _line_at(body, good.end() if good else 0),
    )


def _with_arrow(raw: bytes, start: int, dialect: Dialect, quoted: bool) -> Body | None:
    if dialect.padded:
        return None
    names = [str(number) for number in range(len(dialect.rows[-1]))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(memoryview(raw)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 21),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.arange(len(table), dtype=np.int64) + dialect.header_end + 1
    if quoted and _line_at(raw, len(raw)) - raw.endswith(
        (b"\n", b"\r")
    ) != dialect.header_end + len(table):
        for column in table.columns:
            breaks = np.asarray(pc.count_substring_regex(column, r"\r\n?|\n"))
            lines[1:] += np.cumsum(breaks)[:-1]
    return table.columns, lines


def _by_row(body: bytes, dialect: Dialect, quoted: bool, path: Path, notes: list[str]) -> Body:
    width = len(dialect.rows[-1])
    every_row = _numbered_rows(body, dialect.separator, padded=dialect.padded, quoted=quoted)
    rows = {line + dialect.header_end: row for line, row in every_row if filled(row)}
    for line in [n for n, row in rows.items() if len(row) != width and row[0].startswith("# ")]:
        notes.append(f"the comment in line {line} is left out")
        del rows[line]
    widths = Counter(map(len, rows.values()))
    for line, row in rows.items():
        # Blank cells past the header are harmless only as the habit of the whole file.
        if len(row) > width and (filled(row[width:]) or 2 * widths[len(row)] <= len(rows)):
            first = "the header" if dialect.has_header else "the first row"
            mend = "Put quotation marks around" if quoted or b'"' not in body else "Mend"
            raise InputError(
                f"The row has {len(row)} cells, and {first} in line {dialect.header_line} "
                f"has {width}.",
                f"{mend} a cell that holds {dialect.separator!r}, or name every column in the "
                "header.",
                path=path,
                row=line,
            )
    short = [line for line, row in rows.items() if len(row) < width]
    if short == list(rows)[-1:] and len(rows) > 1 and not body.endswith((b"\n", b"\r")):
        raise InputError(
            f"The last row stops after {len(rows[short[0]])} of {width} cells.",
            "If the file is cut short, save or download it again. If not, end the line.",
            path=path,
            row=short[0],
        )
    if short:
        notes.append(
            f"{counted(len(short), 'row')} with fewer cells than the header, the first in line "
            f"{short[0]}: the last cells are read as blank"
        )
    padded = [row + [""] * (width - len(row)) for row in rows.values()]
    return columns_of(padded, width), np.array(list(rows), dtype=np.int64)
