"""Reading and writing whole files, with errors that name the file."""

import codecs
import json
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


def decode(raw: bytes, path: StrPath, encoding: str | None = None, mend: str = "") -> str:
    """Read UTF-8 or UTF-16, or else the named encoding. A byte-order mark outranks the name."""
    if raw.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = None
    encoding = encoding or json.detect_encoding(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        before = unix_lines(error.object[: error.start].decode(encoding, "replace"))
        raise InputError(
            f"The file is not valid {encoding.upper().removesuffix('-SIG')}.",
            mend or "Save it again as UTF-8.",
            path=path,
            row=before.count("\n") + 1,
        ) from None


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
