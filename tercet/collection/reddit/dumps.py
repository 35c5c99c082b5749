"""Reads the posts of one file: an NDJSON dump, a saved API reply, or a table."""

import codecs
import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from tercet.collection.reddit.archives import (
    Chunks,
    Incomplete,
    Tally,
    content_of,
    is_compressed,
    json_lines,
    not_a_dump,
)
from tercet.collection.reddit.posts import Post, Record, Stub, post_from, records_in
from tercet.core.errors import InputError
from tercet.core.files import existing_file
from tercet.core.text import name_key
from tercet.formats.tables import limits

# A larger table is streamed, which needs plain UTF-8 with its header on the first line.
WHOLE_TABLE_BYTES = 20 * limits.MEGABYTE

_DOCUMENT = re.compile(rb'\s*(?:\[\s*[{\]]|\{\s*\n|\{\s*"(?:kind|data|json)"\s*:)')
_JSON_LINE = re.compile(rb'(?:\A|\n)[\s\0]*\{\s*".*\}\s*(?:\n|\Z)')
_FIELDS = (
    *("id", "name", "comment_id", "post_id", "link_id", "submission_id", "subreddit", "author"),
    "parent_id",
    *("title", "selftext", "body", "text", "permalink", "full_link", "link", "url", "stickied"),
    *("created_utc", "created", "date", "timestamp", "distinguished", "removed_by_category"),
)
_FIELD_BY_KEY = {name_key(name): name for name in _FIELDS}

Numbered = Iterator[tuple[int, Record | Stub]]


def read_dump(
    path: Path,
    tally: Tally,
    *,
    subreddits: Sequence[str] = (),
    on_progress: Callable[[int], None] = lambda position: None,
) -> Iterator[Post | Stub]:
    """Yield a file's posts, and count in `tally` what else it holds.

    Args:
        subreddits: posts in other subreddits may be passed over.
        on_progress: called now and then with the number of the file's bytes that were read.
    """
    yielded = 0
    with existing_file(path).open("rb") as file:
        streamed = is_compressed(file) or path.stat().st_size > WHOLE_TABLE_BYTES

        def chunks() -> Chunks:
            for chunk in content_of(file):
                on_progress(file.tell())
                yield chunk

        try:
            for number, record in _records(chunks(), path, subreddits, tally, streamed):
                try:
                    post = record if isinstance(record, Stub) else post_from(record)
                except ValueError as error:
                    tally.bad_line(number, str(error))
                else:
                    yielded += 1
                    yield post
                if not yielded and tally.bad >= 100:
                    raise not_a_dump(tally, path)
        except Incomplete as error:
            tally.fault = str(error)
    if not (yielded or tally.fault):
        raise not_a_dump(tally, path)


def _records(
    chunks: Chunks, path: Path, subreddits: Sequence[str], tally: Tally, streamed: bool
) -> Numbered:
    first = next(chunks)
    chunks = chain([first], chunks)
    if _DOCUMENT.match(first):
        return _document_records(path, tally)
    if first.lstrip(b"\0 \r\n").startswith(b"{") or _JSON_LINE.search(first[:20_000]):
        if b"\r" in first and b"\n" not in first:
            chunks = (chunk.replace(b"\r", b"\n") for chunk in chunks)
        return json_lines(chunks, subreddits, tally, path)
    if streamed and not first.startswith((b"PAR1", b"PK\x03\x04")):
        return _streamed_rows(chunks, first, tally, path)
    return _table_rows(path, tally)


def _document_records(path: Path, tally: Tally) -> Numbered:
    from tercet.formats.tables import read_json

    for tally.lines, record in enumerate(records_in(read_json(path)), start=1):
        yield tally.lines, record


def _fields(header: Sequence[str]) -> dict[str, int]:
    keys = [name_key(column) for column in header]
    return {name: keys.index(key) for key, name in _FIELD_BY_KEY.items() if key in keys}


def _table_rows(path: Path, tally: Tally) -> Numbered:
    from tercet.formats.tables import read_table

    table = read_table(path)
    tally.notes += table.notes
    fields = _fields(list(table.frame.columns))
    rows = table.frame.iloc[:, list(fields.values())].itertuples(name=None)
    for tally.lines, *cells in rows:
        yield tally.lines, dict(zip(fields, cells, strict=True))


def _streamed_rows(chunks: Chunks, first: bytes, tally: Tally, path: Path) -> Numbered:
    heading = first.partition(b"\n")[0]
    separator = max(",;\t", key=lambda mark: heading.count(mark.encode()))
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    source = enumerate(_text_lines(chunks, path), start=1)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def lines() -> Iterator[str]:
        while line := again.popleft() if again else next(source, None):
            taken.append(line)
            yield line[1]

    rows = csv.reader(lines(), delimiter=separator, strict=True)
    header: list[str] = []
    fields: dict[str, int] = {}
    while True:
        taken.clear()
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            if "end of data" in str(error):
                raise Incomplete("truncated") from None
            fault = "its quotation marks do not pair up"
        else:
            tally.lines = taken[-1][0]
            if not header:
                header, fields = cells, _fields(cells)
                continue
            if len(cells) == len(header) or not any(cells):
                if any(cells):
                    yield taken[0][0], {name: cells[place] for name, place in fields.items()}
                continue
            fault = f"it has {len(cells)} cells under {len(header)} headers"
        tally.bad_line(taken[0][0], fault)
        again.extendleft(reversed(taken[1:]))  # a stray quotation mark swallows good rows


def _text_lines(chunks: Chunks, path: Path) -> Iterator[str]:
    rest = ""
    try:
        for text in codecs.iterdecode(chunks, "utf-8"):
            *lines, rest = (rest + text).split("\n")
            yield from (line + "\n" for line in lines)
            if len(rest) > limits.LINE_BYTES:
                raise limits.past_limit(
                    "A line's length", limits.megabytes(limits.LINE_BYTES), path
                )
    except UnicodeDecodeError:
        cause = "This is neither NDJSON nor a table in UTF-8."
        raise InputError(cause, "Save a large or compressed table as UTF-8.", path=path) from None
    yield rest
