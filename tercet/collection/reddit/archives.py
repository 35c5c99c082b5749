"""Streams the lines of a dump, compressed or plain, and notices when it is cut short."""

import bz2
import codecs
import gzip
import json
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from io import BufferedIOBase, BufferedReader, BytesIO
from itertools import chain
from pathlib import Path

import orjson

from tercet.collection.reddit.posts import Record
from tercet.core.errors import InputError
from tercet.formats.tables import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 17  # one zstd block, which stays in the processor's cache
LOCATED_LINES = 10
ZSTD_WINDOW = 1 << 31

_BATCH_BYTES = 1 << 19
_LONG_WINDOW = {zstd.DecompressionParameter.window_log_max.value: ZSTD_WINDOW.bit_length() - 1}
_UNPACKERS: dict[bytes, Callable[[BufferedReader], BufferedIOBase]] = {
    b"\x28\xb5\x2f\xfd": partial(zstd.ZstdFile, options=_LONG_WINDOW),
    b"\x50\x2a\x4d\x18": partial(zstd.ZstdFile, options=_LONG_WINDOW),  # as pzstd starts
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}

Chunks = Iterator[bytes]
Line = tuple[int, bytes]


class Incomplete(Exception):
    """The content ends before it should. The argument says how: truncated or damaged."""


def is_compressed(file: BufferedReader) -> bool:
    return file.peek(8).startswith(tuple(_UNPACKERS))


def content_of(file: BufferedReader) -> Chunks:
    """Yield a file's content as UTF-8, in chunks. Its first bytes decide how it is unpacked.

    Raises `Incomplete` after yielding all that could be read.
    """
    start = file.peek(8)
    unpack = next((one for mark, one in _UNPACKERS.items() if start.startswith(mark)), None)
    chunks = _chunks(unpack(file) if unpack else file)
    first = next(chunks, b"")
    if not (encoding := json.detect_encoding(first)).startswith("utf-8"):
        texts = codecs.iterdecode(chain([first], chunks), encoding, "replace")
        yield from (text.encode() for text in texts)
    else:
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from chunks


def _chunks(content: BufferedIOBase) -> Chunks:
    """Gather small reads: one large read would lose what it had unpacked before a fault."""
    held: list[bytes] = []
    size, fault = 0, ""
    try:
        while piece := content.read1(CHUNK_BYTES):
            held.append(piece)
            size += len(piece)
            if size >= CHUNK_BYTES:
                yield b"".join(held)
                held, size = [], 0
    except EOFError:
        fault = "truncated"
    except (zstd.ZstdError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):
            raise  # the disk's fault, not the file's
        fault = "damaged"
    if size:
        yield b"".join(held)
    if fault:
        raise Incomplete(fault)


@dataclass
class Tally:
    """What a reader met beside the posts that it yields.

    Attributes:
        lines: the number of the last line read.
        passed_over: lines that were not parsed, being in another subreddit.
        located: the first bad lines, each with its number and its fault.
        fault: ``truncated`` or ``damaged``, for a file that could not be read to its end.
    """

    lines: int = 0
    passed_over: int = 0
    bad: int = 0
    located: list[tuple[int, str]] = field(default_factory=list)
    fault: str = ""
    notes: list[str] = field(default_factory=list)

    def bad_line(self, number: int, cause: str) -> None:
        self.bad += 1
        if len(self.located) < LOCATED_LINES:
            self.located.append((number, cause))


def json_lines(
    chunks: Chunks, subreddits: Sequence[str], tally: Tally, path: Path
) -> Iterator[tuple[int, Record]]:
    """Yield the number and record of every line that may be in one of the subreddits."""
    for batch in _batches(chunks, subreddits, tally, path):
        for number, line in batch:
            if (record := _parsed(line)) is not None:
                yield number, record
            elif not line.endswith(b"\n") and line.lstrip().startswith(b"{"):
                tally.lines -= 1
                raise Incomplete("truncated")
            elif line.strip():
                tally.bad_line(number, "it is not a JSON object")
        if tally.bad == tally.lines >= 100:
            raise not_a_dump(tally, path)


def _batches(
    chunks: Chunks, subreddits: Sequence[str], tally: Tally, path: Path
) -> Iterator[list[Line]]:
    """Gather the lines to parse. Taking many at once keeps that code in the processor's cache."""
    batch: list[Line] = []
    rest, size = b"", 0
    is_unwanted = _unwanted_line(subreddits).fullmatch
    try:
        for chunk in chunks:
            lines = BytesIO(chunk).readlines() or [b""]
            lines[0] = rest + lines[0]
            rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
            # The first chunk is parsed whole, which shows whether this is a dump at all.
            parse_all = not (subreddits and tally.lines)
            wanted = [
                (number, line)
                for number, line in enumerate(lines, tally.lines + 1)
                if parse_all or not is_unwanted(line)
            ]
            tally.lines += len(lines)
            tally.passed_over += len(lines) - len(wanted)
            batch += wanted
            size += sum(len(line) for _, line in wanted)
            if len(rest) > limits.LINE_BYTES:
                limit = limits.megabytes(limits.LINE_BYTES)
                raise limits.past_limit("The line's length", limit, path, tally.lines + 1)
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    except Incomplete:
        yield batch
        raise
    if rest.strip():
        tally.lines += 1
        batch.append((tally.lines, rest))
    yield batch


def not_a_dump(tally: Tally, path: Path) -> InputError:
    line, cause = tally.located[0] if tally.located else (None, "it holds no posts")
    return InputError(
        f"This is not a Reddit dump: {cause}.",
        "Give submissions or comments, as NDJSON or as a table with an id and a title or body.",
        path=path,
        row=line,
    )


def _unwanted_line(wanted: Sequence[str]) -> re.Pattern[bytes]:
    """Match a line that looks like a whole post in another subreddit, and so needs no parsing.

    A crosspost holds a second post, with a subreddit of its own. Anything but a bare name, such
    as r/Jokes or a blank, is left to the parser.
    """
    names = "|".join(map(re.escape, wanted))
    key = r'breddit":(?<="subreddit":)'  # found by its rarest letter, for speed
    other = rf'[ ]?"(?!(?i:{names})")[\w.:-]++"'
    pattern = rf"""
        [{{] (?>.*{key}) {other} [^}}]*+ [}}] \r?\n  # one brace follows: the key is the post's own
        | (?=.*{key}) (?!.*{key}(?!{other})) [{{] .* [}}] \r?\n  # or no key names a wanted one
    """
    return re.compile(pattern.encode(), re.DOTALL | re.VERBOSE)


def _parsed(line: bytes) -> Record | None:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        try:
            # Real dumps hold halves of emoji, NaN and runs of null bytes.
            record = json.loads(line.strip(b"\0").decode("utf-8-sig"), strict=False)
        except (ValueError, RecursionError):
            return None
    return record if isinstance(record, dict) else None
