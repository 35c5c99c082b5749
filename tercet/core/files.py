"""Reading and writing whole files, with errors that name the file."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Literal

from tercet.core.errors import InputError

StrPath = str | os.PathLike[str]
Files = StrPath | Iterable[StrPath]


def file_list(files: Files) -> list[StrPath]:
    """Take one path or several, each once."""
    return [files] if isinstance(files, str | os.PathLike) else list(dict.fromkeys(files))


def existing_file(path: StrPath) -> Path:
    """Return the path if it names a file with something in it."""
    path = Path(path)
    if path.is_dir():
        raise InputError("This is a folder, not a file.", "Name the files inside it.", path=path)
    if not path.exists():
        raise InputError("There is no such file.", "Check the name and the folder.", path=path)
    if path.stat().st_size == 0:
        raise InputError("The file is empty.", "Save or download it again.", path=path)
    return path


@contextmanager
def replacing(path: StrPath, *, private: bool = False) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only once it is wholly written."""
    path = Path(path)
    if path.is_dir():
        raise InputError("This is a folder, not a file.", "Give a file name.", path=path)
    scratch = path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(mode=0o600 if private else 0o666)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise InputError(
            f"The file could not be written: {error.strerror or error}.",
            "Check the free space and the folder's permissions, then run the command again.",
            path=path,
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: StrPath, text: str, *, private: bool = False) -> None:
    """Write UTF-8 text atomically. A private file is readable by its owner alone."""
    with replacing(path, private=private) as scratch:
        scratch.write_bytes(text.encode())


def rewriting(path: Path) -> AbstractContextManager[Path]:
    """As `replacing`, and a file that only its owner could read stays so."""
    return replacing(path, private=not path.stat().st_mode & 0o077)


_PACKAGE = Path(__file__).resolve().parents[1]


def shipped(folder: Literal["data", "guidelines"]) -> Path:
    inside = _PACKAGE / folder
    return inside if inside.is_dir() else _PACKAGE.parent / folder
