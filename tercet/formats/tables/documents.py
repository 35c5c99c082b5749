"""Reads JSON and JSON Lines, as documents or as a table with a column for each key."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from tercet.core.errors import InputError
from tercet.core.files import StrPath, existing_file
from tercet.core.text import whole_characters
from tercet.formats.tables import limits
from tercet.formats.tables.cells import cell_text, new_table
from tercet.formats.tables.header import column_names
from tercet.formats.tables.table import Table
from tercet.formats.tables.text_files import read_options, read_utf8

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_JSON_LINES = re.compile(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")


def read_json(path: StrPath) -> Any:
    """Read a JSON file. A JSON Lines file gives the list of its values."""
    return load_json(Path(path))[0]


def load_json(path: Path) -> tuple[Any, list[int] | None]:
    """Return the document, and the line of each value if it is JSON Lines."""
    if existing_file(path).suffix.lower() in (".jsonl", ".ndjson"):
        limits.check_lines(path)
    with path.open("rb") as file:
        head = file.read(limits.MEGABYTE)
        if json.detect_encoding(head).startswith("utf-8") and not read_options().encoding:
            _check_depth(head, path)  # before the rest is in memory
    raw = read_utf8(path)
    _check_depth(raw, path)
    if not _JSON_LINES.match(raw):
        return _parse(raw, path, 1), None
    limits.check_lines(path)
    lines = {n: line for n, line in enumerate(raw.splitlines(), start=1) if line.strip()}
    return [_parse(line, path, number) for number, line in lines.items()], list(lines)


def _check_depth(raw: bytes, path: Path) -> None:
    structure = raw.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth = quotes = 0
    for start in range(0, len(structure), limits.MEGABYTE):
        marks = np.frombuffer(structure[start : start + limits.MEGABYTE], dtype=np.uint8)
        in_string = (quotes + np.cumsum(marks == ord('"'))) % 2
        steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
        depths = depth + np.cumsum(steps * (1 - in_string))
        if depths.max() > limits.JSON_DEPTH:
            raise limits.past_limit("The JSON's nesting", f"{limits.JSON_DEPTH} levels", path)
        depth, quotes = int(depths[-1]), int(in_string[-1])


def _parse(raw: bytes, path: Path, first_line: int) -> Any:
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        pass
    try:
        # Python's own writer leaves NaN and halves of emoji, which strict JSON forbids.
        lenient = json.loads(raw, parse_constant=lambda _: None)
        return json.loads(whole_characters(json.dumps(lenient, ensure_ascii=False)))
    except ValueError as error:
        raise InputError(
            f"This is not valid JSON: {getattr(error, 'msg', error)}.",
            "Mend it there. If the file is cut short, export or download it again.",
            path=path,
            row=first_line + getattr(error, "lineno", 1) - 1,
        ) from None


def read_records(path: Path) -> list[Table]:
    return [records_table(*load_json(path), path)]


def records_table(document: Any, lines: list[int] | None, path: Path) -> Table:
    """Make a table of a list of objects, or of the one such list in an object."""
    if isinstance(document, dict):
        lists = [value for value in document.values() if _is_records(value)]
        wrapped = len(lists) == 1 and path.suffix.lower() not in (".jsonl", ".ndjson")
        document = lists[0] if wrapped else [document]
    numbers: Sequence[int] = lines or range(
        1, len(document) + 1 if isinstance(document, list) else 2
    )
    unit = "line" if lines else "record"
    for number, record in zip(
        numbers, document if isinstance(document, list) else [0], strict=True
    ):
        if not isinstance(record, Mapping):
            raise InputError(
                "This JSON is not a table.",
                'Give a list of objects, or one object a line, such as {"text": "…"}.',
                path=path,
                row=f"{unit} {number}",
            )
    keys = list({key: None for record in document for key in record})
    limits.check_shape(len(document), len(keys), path)
    columns = [
        pa.array([cell_text(record.get(key)) for record in document], pa.large_string())
        for key in keys
    ]
    return new_table(column_names(keys), columns, numbers, path, unit=unit)


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
