"""Reads a text file whole, and holds what ``--encoding`` and ``--blank`` say about a table."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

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
    return unix_lines(_decoded(Path(path)))


def read_utf8(path: Path) -> bytes:
    """Return a file's text as UTF-8 with no byte-order mark."""
    return _decoded(path).encode()


def _decoded(path: Path) -> str:
    if existing_file(path).stat().st_size > limits.FILE_BYTES:
        raise limits.past_limit("The file's size", limits.megabytes(limits.FILE_BYTES), path)
    return decode(path.read_bytes(), path, read_options().encoding, _SAVE_OR_NAME)
