"""The files that closing a round writes, which a curator may then type in.

Any cell of a pay sheet can be edited, and still look like Tercet's. So a checksum of what was
written stands beside each file.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.files import replacing, write_text
from tercet.formats.outputs import OutputKind, check_output
from tercet.formats.release.layout import file_checksum
from tercet.formats.tables import write_table


def _checksum_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def is_unedited(path: Path) -> bool:
    kept = _checksum_file(path)
    return kept.is_file() and path.is_file() and kept.read_bytes() == file_checksum(path).encode()


def _check_replaceable(path: Path, new_checksum: str = "") -> None:
    kind = OutputKind("version", lambda old: is_unedited(old) or file_checksum(old) == new_checksum)
    try:
        check_output(path, kind)
    except InputError as error:
        error.mend = "It may hold your edits. Rename it or move it away, and run the command again."
        raise


@contextmanager
def replacing_unedited(path: Path) -> Iterator[Path]:
    """As `replacing`, for a private file. It stops where that could lose what somebody typed."""
    with replacing(path, private=True) as scratch:
        yield scratch
        _check_replaceable(path, checksum := file_checksum(scratch))
    write_text(_checksum_file(path), checksum, private=True)


def remove_unedited(path: Path) -> None:
    _check_replaceable(path)
    path.unlink()
    _checksum_file(path).unlink(missing_ok=True)


def write_own_table(frame: pd.DataFrame, path: Path) -> None:
    with replacing_unedited(path) as scratch:
        write_table(frame, scratch, private=True, own_file=True)


def amend_own_table(frame: pd.DataFrame, path: Path) -> None:
    """Write back a table that was read from this file. One that was edited stays known as that."""
    if is_unedited(path):
        write_own_table(frame, path)
    else:
        write_table(frame, path, private=True, own_file=True)
        _checksum_file(path).unlink(missing_ok=True)
