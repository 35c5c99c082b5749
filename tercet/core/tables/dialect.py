"""Works out a delimited file's separator and header from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tercet.core.tables import limits
from tercet.core.tables.header import SAMPLE_ROWS, filled, find_header, usual_names

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
NO_SEPARATOR = "\x1f"  # for a file of one column

_SAMPLE_BYTES = 1_000_000
_DECLARED = re.compile(rb'"?sep=([,;\t|])"?[,;\t|]*[\r\n]', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """How a file is laid out.

    Attributes:
        rows: the first rows, down to the header, which is the last of them.
        header_line: the line on which the header starts.
        header_end: the line on which it ends.
        padded: whether a space follows each separator.
    """

    separator: str
    rows: list[list[str]]
    header_line: int
    header_end: int
    padded: bool


def numbered_rows(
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


def find_dialect(raw: bytes, suffix: str) -> Dialect | None:
    """Return the reading that fits the first lines best, or None for a blank file."""
    sample = raw[:_SAMPLE_BYTES]
    declared = _DECLARED.match(sample)
    separators = sorted(SEPARATORS, key=lambda mark: (mark == "\t") != (suffix in (".tsv", ".tab")))
    if declared:
        separators = [declared[1].decode()]
    readings = [_try(sample, mark, skip=bool(declared)) for mark in (*separators, NO_SEPARATOR)]
    scored = [reading for reading in readings if reading]
    return max(scored, key=lambda reading: reading[0])[1] if scored else None


def _try(
    sample: bytes, separator: str, *, skip: bool, padded: bool = False
) -> tuple[tuple[bool, float, int], Dialect] | None:
    numbered = list(islice(numbered_rows(sample, separator, padded=padded), skip, SAMPLE_ROWS))
    rows = [row for _, row in numbered]
    position = find_header(rows)
    if position is None:
        return None
    header = rows[position]
    if not padded and len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]):
        return _try(sample, separator, skip=skip, padded=True)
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
    dialect = Dialect(separator, rows[: position + 1], line, end, padded)
    return (usual_names(header) > 0, round(fit, 2), len(header)), dialect
