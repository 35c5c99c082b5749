"""Streams the lines of a dump, compressed or plain, and notices when it is cut short."""

import bz2
import codecs
import gzip
import json
import lzma
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from io import BufferedIOBase, BufferedReader
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
import orjson
import zstandard
from numpy.typing import NDArray

from tercet.collection.reddit.posts import Record
from tercet.core.errors import InputError
from tercet.formats.tables import limits

CHUNK_BYTES = 1 << 21
ZSTD_WINDOW = 1 << 31

_ZSTD = b"\x28\xb5\x2f\xfd"
_SKIPPABLE = b"\x50\x2a\x4d\x18"  # a frame of notes, with which pzstd starts

Chunks = Iterator[bytes]


class Incomplete(Exception):
    """The content ends before it should. The argument says how: truncated or damaged."""


def _plain(file: BufferedIOBase) -> Chunks:
    return iter(partial(file.read1, CHUNK_BYTES), b"")


def _zstd(file: BufferedReader) -> Chunks:
    source = _ZstdSource(file)
    decompressor = zstandard.ZstdDecompressor(max_window_size=ZSTD_WINDOW)
    with decompressor.stream_reader(cast(BinaryIO, source), read_across_frames=True) as reader:
        yield from iter(partial(reader.read, CHUNK_BYTES), b"")
    if not source.is_whole:
        raise EOFError


class _ZstdSource:
    """Hands over a zstd file part by part (RFC 8878), to learn whether its last frame ends.

    The library's reader takes a file that is cut short for a whole one.
    """

    def __init__(self, file: BufferedReader) -> None:
        self.is_whole = False
        self._file = file
        self._parts = self._frames()

    def read(self, _size: int) -> bytes:
        try:
            return next(self._parts, b"")
        except EOFError:
            return b""

    def _take(self, size: int) -> bytes:
        if len(data := self._file.read(size)) < size:
            raise EOFError
        return data

    def _frames(self) -> Chunks:
        while self._file.peek(1):
            magic = self._take(4)
            if magic[1:] == _SKIPPABLE[1:]:
                self._file.seek(int.from_bytes(self._take(4), "little"), os.SEEK_CUR)
                continue
            if magic != _ZSTD:
                raise zstandard.ZstdError("no frame starts here")
            header = magic + self._take(1)
            header += self._take(zstandard.frame_header_size(header) - len(header))
            yield header
            is_last = False
            while not is_last:
                bits = int.from_bytes(block := self._take(3), "little")
                is_last, is_run = bool(bits & 1), bits >> 1 & 3 == 1
                yield block + self._take(1 if is_run else bits >> 3)
            if zstandard.get_frame_parameters(header).has_checksum:
                yield self._take(4)
        self.is_whole = True


_UNPACKERS: dict[bytes, Callable[[BufferedReader], Chunks]] = {
    _ZSTD: _zstd,
    _SKIPPABLE: _zstd,
    b"\x1f\x8b": lambda file: _plain(gzip.GzipFile(fileobj=file)),
    b"BZh": lambda file: _plain(bz2.BZ2File(file)),
    b"\xfd7zXZ": lambda file: _plain(lzma.LZMAFile(file)),  # noqa: SIM115
}


def is_compressed(file: BufferedReader) -> bool:
    return file.peek(8).startswith(tuple(_UNPACKERS))


def content_of(file: BufferedReader) -> Chunks:
    """Yield a file's content as UTF-8, in chunks. Its first bytes decide how it is unpacked.

    Raises `Incomplete` after yielding all that could be read.
    """
    start = file.peek(8)
    unpack = next((one for mark, one in _UNPACKERS.items() if start.startswith(mark)), _plain)
    chunks = _gathered(unpack(file))
    first = next(chunks, b"")
    if not (encoding := json.detect_encoding(first)).startswith("utf-8"):
        texts = codecs.iterdecode(chain([first], chunks), encoding, "replace")
        yield from (text.encode() for text in texts)
    else:
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from chunks


def _gathered(pieces: Chunks) -> Chunks:
    held: list[bytes] = []
    size, fault = 0, ""
    try:
        for piece in pieces:
            held.append(piece)
            size += len(piece)
            if size >= CHUNK_BYTES:
                yield b"".join(held)
                held, size = [], 0
    except EOFError:
        fault = "truncated"
    except (zstandard.ZstdError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):
            raise  # the disk's fault, not the file's
        fault = "damaged"
    if size:
        yield b"".join(held)
    if fault:
        raise Incomplete(fault)


LOCATED_LINES = 10
_BATCH_BYTES = 1 << 19

# How the key "subreddit" ends. Its four-byte pieces start at each of the four alignments.
_KEY = b'eddit":'
_KEY_PIECES = [np.frombuffer(_KEY[shift : shift + 4], "<u4")[0] for shift in range(4)]
_SHIFT_BY_ENDS = np.zeros(1 << 16, np.int8)  # a piece is known by its last two bytes
_SHIFT_BY_ENDS[np.array(_KEY_PIECES) >> 16] = range(4)
_WHOLE_KEY = np.uint64(int.from_bytes(b"r" + _KEY, "little"))
_PREFIXED = {b'"r/', b'"r\\', b'"/', b'"\\'}  # some exports write r/Jokes or /r/Jokes
_LOWER_CASE = 0x2020202020202020

Offsets = NDArray[np.intp]
Line = tuple[int, bytes]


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
    try:
        for chunk in chunks:
            ends = _where(np.frombuffer(chunk, np.uint8) == ord("\n"))
            if len(ends):
                lines = _lines_to_parse(rest, chunk, ends, subreddits, tally)
                batch += lines
                size += sum(len(line) for _, line in lines)
            rest = chunk[ends[-1] + 1 :] if len(ends) else rest + chunk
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


def _lines_to_parse(
    rest: bytes, chunk: bytes, ends: Offsets, subreddits: Sequence[str], tally: Tally
) -> list[Line]:
    """Pick among the lines that end in a chunk. The first of them starts with `rest`."""
    starts = np.concatenate([[0], ends[:-1] + 1])
    # The first chunk is parsed whole, which shows whether this is a dump at all.
    if subreddits and tally.lines and len(ends) > 1 and len(chunk) >= 8:
        wanted = _worth_parsing(chunk, starts, ends, subreddits)
    else:
        wanted = np.arange(len(ends))
    first = tally.lines + 1
    tally.lines += len(ends)
    tally.passed_over += len(ends) - len(wanted)
    places = (wanted.tolist(), starts[wanted].tolist(), ends[wanted].tolist())
    return [
        (first + position, (b"" if position else rest) + chunk[start : end + 1])
        for position, start, end in zip(*places, strict=True)
    ]


def _worth_parsing(
    chunk: bytes, starts: Offsets, ends: Offsets, subreddits: Sequence[str]
) -> Offsets:
    """Pick the lines that name a wanted subreddit or none, and those that look broken."""
    data = np.frombuffer(chunk, np.uint8)
    # Eight bytes as one number, from every offset.
    eights: NDArray[np.uint64] = np.ndarray((len(chunk) - 7,), "<u8", chunk, strides=(1,))
    values = _key_ends(chunk, eights)
    values += data[values] == ord(" ")
    found = eights[values] | np.uint64(_LOWER_CASE)
    is_wanted = data[values] != ord('"')
    for mask, expected in _name_patterns(tuple(subreddits)):
        is_wanted |= found & mask == expected
    line_of = np.searchsorted(ends, values)
    parse = np.bincount(line_of, minlength=len(ends) + 1) != 1
    parse[line_of[is_wanted]] = True
    last = ends - 1 - (data[ends - 1] == ord("\r"))
    parse = parse[:-1] | (data[starts] != ord("{")) | (data[last] != ord("}"))
    parse[0] = True
    return np.flatnonzero(parse)


@cache
def _name_patterns(subreddits: tuple[str, ...]) -> list[tuple[np.uint64, np.uint64]]:
    """Return a mask and a value for the first eight bytes of each quoted name, in any case."""
    patterns = []
    for start in {f'"{name}"'.encode()[:8] for name in subreddits} | _PREFIXED:
        mask = (1 << 8 * len(start)) - 1
        expected = (int.from_bytes(start, "little") | _LOWER_CASE) & mask
        patterns.append((np.uint64(mask), np.uint64(expected)))
    return patterns


def _key_ends(chunk: bytes, eights: NDArray[np.uint64]) -> Offsets:
    """Return the offset just after each key. Comparing aligned words beats `bytes.find` by far."""
    words = np.frombuffer(chunk, "<u4", count=len(chunk) // 4)
    is_piece = words == _KEY_PIECES[0]
    for piece in _KEY_PIECES[1:]:
        is_piece |= words == piece
    places = _where(is_piece)
    starts = places * 4 - _SHIFT_BY_ENDS[words[places] >> 16]
    # A key at the very edge is left unfound, and so its line is parsed.
    starts = starts[(starts > 0) & (starts < len(eights) - 8)]
    whole: Offsets = starts[eights[starts - 1] == _WHOLE_KEY]
    return whole + len(_KEY)


def _where(mask: NDArray[np.bool_]) -> Offsets:
    """Find a few true values among many, looking at eight in a step."""
    if len(mask) % 8:
        return mask.nonzero()[0]
    eights = mask.view(np.uint64)
    (coarse,) = eights.astype(bool).nonzero()
    (fine,) = eights[coarse].view(bool).nonzero()
    places: Offsets = coarse[fine >> 3] * 8 + (fine & 7)
    return places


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
