"""Printing. Results go to standard output; warnings and next steps go to standard error."""

import dataclasses
import json
import math
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_BEYOND_ASCII = re.compile("[^\x00-\x7e]+")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: object) -> str:
    """Spell out control characters, so that users' text cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: object = "") -> None:
    print(inert(text))


def tell(text: object) -> None:
    """Print something that is not the result, such as progress."""
    sys.stdout.flush()
    print(inert(text), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"Warning: {warning}")


def next_step(text: str) -> None:
    """Give the text no backticks or full stop, which would spoil a pasted command."""
    tell(f"Next: {text}")


def quoted(path: object) -> str:
    """Write a path as a shell takes it."""
    return shlex.quote(str(path))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, numbers to the right. Cells are never cut or wrapped."""
    from rich.cells import cell_len

    body = [list(row) for row in rows]
    numeric = [any(isinstance(row[i], int | float) for row in body) for i in range(len(header))]
    lines = [list(map(_cell, header)), *(list(map(_cell, row)) for row in body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(line, gaps, numeric, strict=True)
        print("  ".join(gap + c if right else c + gap for c, gap, right in cells).rstrip())


def frame(rows: "pd.DataFrame") -> None:
    header = [str(name).replace("_", " ") for name in rows.columns]
    table(header, rows.astype(object).to_numpy().tolist())


def tally(counts: Mapping[str, int]) -> str:
    """Write ``skipped 2, draft 1``, without the zeros."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
    return " ".join(inert(value).split())


def print_json(result: object) -> None:
    """Print dataclasses, frames (as lists of rows) and plain values as strict JSON in ASCII."""
    import orjson

    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    options |= orjson.OPT_PASSTHROUGH_DATACLASS
    text = orjson.dumps(result, default=_plain, option=options).decode()
    if not text.isascii() or "\x7f" in text:
        text = _BEYOND_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], text)
    print(text)


def _plain(value: object) -> object:
    import numpy as np
    import pandas as pd

    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, pd.DataFrame):
        return value.to_dict("records")
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping | tuple):
        return dict(value) if isinstance(value, Mapping) else list(value)
    return None if pd.isna(value) else str(value)
