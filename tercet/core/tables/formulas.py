"""Keeps a spreadsheet from running a CSV cell as a formula, in a way that reading undoes."""

import re

import pyarrow as pa
import pyarrow.compute as pc

# Apostrophes already there count as part of the start, so that the guard can be taken off again.
_RISKY = r"'*[ \t\r\n]*[=+\-@]"
_STARTS_RISKY = re.compile(_RISKY)
_NUMBER = re.compile(r"[-+]\d*\.?\d+(e[-+]?\d+)?")


def guard(cell: str) -> str:
    """Put an apostrophe before a cell that starts like a formula and is not a plain number."""
    return f"'{cell}" if _STARTS_RISKY.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguard(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Take off the apostrophes that `guard` puts on."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_RISKY})", r"\1", max_replacements=1)
