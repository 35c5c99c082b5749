"""Reads NDJSON. Most lines of a dump are in other subreddits, and those are never parsed."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from tercet.collection.reddit.archives import Chunks, Incomplete
from tercet.collection.reddit.posts import Record
from tercet.core.errors import InputError
from tercet.core.tables import limits

LOCATED_LINES = 10

# How the key "subreddit" ends. Its four-byte pieces start at each of the four alignments.
_KEY = b'eddit":'
_KEY_PIECES = [np.frombuffer(_KEY[shift : shift + 4], "<u4")[0] for shift in range(4)]
_LOWER_CASE = 0x2020202020202020
_PADDING = bytes(24)

Offsets = NDArray[np.intp]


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
    rest = b""
    for chunk in chunks:
        block = b"".join([rest, chunk, _PADDING])
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        rest = block[ends[-1] + 1 if len(ends) else 0 : -len(_PADDING)]
        if len(rest) > limits.LINE_BYTES:
            limit = limits.megabytes(limits.LINE_BYTES)
            raise limits.past_limit("The line's length", limit, path, tally.lines + len(ends) + 1)
        if len(ends):
            yield from _block_records(block, ends, subreddits, tally)
        if tally.bad == tally.lines >= 100:
            raise not_a_dump(tally, path)
    if rest.strip():
        if (record := _parsed(rest)) is None and rest.lstrip().startswith(b"{"):
            raise Incomplete("truncated")
        tally.lines += 1
        if record is None:
            tally.bad_line(tally.lines, "it is not a JSON object")
        else:
            yield tally.lines, record


def not_a_dump(tally: Tally, path: Path) -> InputError:
    line, cause = tally.located[0] if tally.located else (None, "it holds no posts")
    return InputError(
        f"This is not a Reddit dump: {cause}.",
        "Give submissions or comments, as NDJSON or as a table with an id and a title or body.",
        path=path,
        row=line,
    )


def _block_records(
    block: bytes, ends: Offsets, subreddits: Sequence[str], tally: Tally
) -> Iterator[tuple[int, Record]]:
    starts = np.concatenate([[0], ends[:-1] + 1])
    # The first block is parsed whole, which shows whether this is a dump at all.
    if subreddits and tally.lines:
        wanted = _worth_parsing(block, starts, ends, subreddits)
    else:
        wanted = np.arange(len(ends))
    first = tally.lines + 1
    tally.lines += len(ends)
    tally.passed_over += len(ends) - len(wanted)
    places = (wanted.tolist(), starts[wanted].tolist(), ends[wanted].tolist())
    for position, start, end in zip(*places, strict=True):
        line = block[start:end]
        if (record := _parsed(line)) is not None:
            yield first + position, record
        elif line.strip():
            tally.bad_line(first + position, "it is not a JSON object")


def _worth_parsing(
    block: bytes, starts: Offsets, ends: Offsets, subreddits: Sequence[str]
) -> Offsets:
    """Pick the lines that name a wanted subreddit or none, and those that look broken."""
    data = np.frombuffer(block, np.uint8)
    # Eight bytes as one number, from every offset.
    eights: NDArray[np.uint64] = np.ndarray((len(block) - 7,), "<u8", block, strides=(1,))
    values = _key_ends(block, eights, int(ends[-1]))
    values += data[values] == ord(" ")
    found = eights[values] | np.uint64(_LOWER_CASE)
    is_wanted = data[values] != ord('"')
    for name in subreddits:
        quoted = f'"{name}"'.encode()[:8]
        mask = (1 << 8 * len(quoted)) - 1
        expected = (int.from_bytes(quoted, "little") | _LOWER_CASE) & mask
        is_wanted |= found & np.uint64(mask) == np.uint64(expected)
    line_of = np.searchsorted(ends, values)
    keys = np.bincount(line_of, minlength=len(ends) + 1)[: len(ends)]
    last = ends - 1 - (data[ends - 1] == ord("\r"))
    parse = (keys != 1) | (data[starts] != ord("{")) | (data[last] != ord("}"))
    parse[line_of[is_wanted & (line_of < len(ends))]] = True
    return np.flatnonzero(parse)


def _key_ends(block: bytes, eights: NDArray[np.uint64], stop: int) -> Offsets:
    """Return the offset just after each key. Comparing aligned words beats `bytes.find` by far."""
    words = np.frombuffer(block, "<u4", count=stop // 4 + 1)
    guesses = [
        np.flatnonzero(words == piece) * 4 - shift for shift, piece in enumerate(_KEY_PIECES)
    ]
    starts: Offsets = np.concatenate(guesses)
    starts = starts[starts > 0]
    starts = starts[eights[starts - 1] == int.from_bytes(b"r" + _KEY, "little")]
    return starts + len(_KEY)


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
