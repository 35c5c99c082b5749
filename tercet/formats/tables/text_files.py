"""Reads a text file whole, and holds what ``--encoding`` and ``--blank`` say about a table."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from tercet.core.errors import InputError
from tercet.core.files import StrPath, decode, existing_file, unix_lines
from tercet.core.text import label_key
from tercet.formats.tables import limits

_SAVE_OR_NAME = (
    'Save it again as UTF-8 (in Excel: "CSV UTF-8"), or name its encoding with --encoding: '
    "cp1252 for Excel's plain CSV in Western Europe and the Americas."
)


@dataclass(frozen=True)
class ReadOptions:
    """How the user's files are to be read. `blanks` holds label keys."""

    encoding: str | None = None
    blanks: frozenset[str] = frozenset()


_OPTIONS: ContextVar[ReadOptions] = ContextVar("read_options")


def read_options() -> ReadOptions:
    return _OPTIONS.get(ReadOptions())


@contextmanager
def reading_as(encoding: str | None, blanks: str | Iterable[str] = ()) -> Iterator[None]:
    """Read the tables and text files of this block in an encoding, and these values as blank."""
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {encoding!r}.", "Give a name such as cp1252, cp1250 or gbk."
        ) from None
    keys = frozenset(map(label_key, [blanks] if isinstance(blanks, str) else blanks))
    token = _OPTIONS.set(ReadOptions(encoding, keys))
    try:
        yield
    finally:
        _OPTIONS.reset(token)


def read_text(path: StrPath) -> str:
    """Read a text file. Every line end becomes ``\\n``."""
    return unix_lines(read_utf8(Path(path)).decode())


def read_utf8(path: Path) -> bytes:
    """Return a file's text as UTF-8 with no byte-order mark."""
    if existing_file(path).stat().st_size > limits.FILE_BYTES:
        raise limits.past_limit("The file's size", limits.megabytes(limits.FILE_BYTES), path)
    raw, encoding = path.read_bytes(), read_options().encoding
    if not encoding and json.detect_encoding(raw) == "utf-8" and _is_utf8(raw):
        return raw  # a large file is not copied twice
    return decode(raw, path, encoding, _SAVE_OR_NAME).encode()


def _is_utf8(raw: bytes) -> bool:
    ends = pa.array([0, len(raw)], pa.int64()).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(raw)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
