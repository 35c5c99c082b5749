"""Turns a text file of any ordinary encoding into UTF-8, and refuses to guess at the rest."""

import codecs
import re
from pathlib import Path

from tercet.core.errors import InputError
from tercet.core.files import StrPath, existing_file
from tercet.formats.tables import limits

_SAVE_AS_UTF8 = 'Save it again as UTF-8 (in Excel: "CSV UTF-8").'
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_PACKED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh9", b"\xfd7zXZ", b"PK\x03\x04")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]")
# What another code page looks like when it is read as Windows-1252: a run of accented letters,
# a symbol within a word, or an accented capital that ends or interrupts a lower-case word.
_NOT_WESTERN = re.compile(
    "[\xa1-\xff]{4}|[\xc0-\xff]{3}|[a-z][\xa1-\xa8\xaa\xac\xaf\xb1\xb3\xb9\xbc-\xbf†‡ˆ˜‰ƒ]+[a-z]"  # noqa: RUF001
    "|[a-z]{2}[ŽŠŒŸ\xc0-\xd6\xd8-\xde]|[ƒ†‡ˆ‰][^\x00-\x7f]"  # noqa: RUF001
)
_SAMPLE = 65_536


def read_text(path: StrPath) -> str:
    """Read a UTF-8, UTF-16 or Windows-1252 file. Every line end becomes ``\\n``."""
    return read_utf8(Path(path))[0].decode().replace("\r\n", "\n").replace("\r", "\n")


def read_utf8(path: Path) -> tuple[bytes, list[str]]:
    """Return a file's text as valid UTF-8 with no byte-order mark, and notes on its encoding."""
    if existing_file(path).stat().st_size > limits.FILE_BYTES:
        raise limits.past_limit("The file's size", limits.megabytes(limits.FILE_BYTES), path)
    raw = path.read_bytes()
    if raw.startswith(_PACKED):
        raise InputError("The file is compressed.", "Unpack it, and name its contents.", path=path)
    if wide := wide_encoding(raw):
        try:
            return raw.decode(wide).encode(), [f"encoded as {wide[:6].upper()}"]
        except UnicodeDecodeError as error:
            cause = f"The file starts as {wide[:6].upper()}, and is damaged or cut short."
            raise InputError(cause, "Save or download it again.", path=path) from error
    sample = raw[:_SAMPLE]
    if sample.startswith(b"%PDF") or len(_BINARY.findall(sample)) > 2 + len(sample) // 50:
        raise InputError(
            "This is not a text file or a table.",
            "Give a CSV, TSV, xlsx, JSON, JSONL or Parquet file.",
            path=path,
        )
    raw = raw.removeprefix(codecs.BOM_UTF8)
    try:
        if not raw.isascii():
            raw.decode()
    except UnicodeDecodeError as error:
        return _from_windows(raw, error.start, path)
    return raw, []


def wide_encoding(raw: bytes) -> str | None:
    """Name the encoding if it has two or four bytes a character, with or without a mark."""
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    sample = raw[:512]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) // 4 and min(even, odd) <= len(sample) // 40:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def line_at(raw: bytes, offset: int) -> int:
    """Return the number of the line that holds a byte."""
    ends = raw.count(b"\n", 0, offset) + raw.count(b"\r", 0, offset)
    return ends - raw.count(b"\r\n", 0, offset) + 1


def _from_windows(raw: bytes, first_bad: int, path: Path) -> tuple[bytes, list[str]]:
    line = line_at(raw, first_bad)
    text = raw.decode("cp1252", "replace")
    if re.search(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xf0\x9f", raw):
        cause = "The file mixes UTF-8 with another encoding, or is cut short."
    elif "\ufffd" in text or _NOT_WESTERN.search(text):
        cause = "The file is not UTF-8, UTF-16 or Windows-1252, and a guess could garble it."
    else:
        example = text[max(first_bad - 8, 0) : first_bad + 8].strip()
        return text.encode(), [f"encoded as Windows-1252 (line {line} reads {example!r})"]
    raise InputError(cause, _SAVE_AS_UTF8, path=path, row=line)
