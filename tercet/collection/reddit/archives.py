"""Streams the content of a compressed or plain file, and notices when it is cut short."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase, BufferedReader
from itertools import chain

import zstandard

from tercet.core.tables.encoding import wide_encoding

# Small enough to stay in the processor's cache while it is searched.
CHUNK_BYTES = 1 << 19
ZSTD_WINDOW = 1 << 31
# zstd returns all that its input expands to, which can be 32,000 times as much.
_ZSTD_FEED = 1 << 11

Chunks = Iterator[bytes]


class Incomplete(Exception):
    """The content ends before it should. The argument says how: truncated or damaged."""


def _plain(file: BufferedIOBase) -> Chunks:
    return iter(partial(file.read1, CHUNK_BYTES), b"")


def _zstd(file: BufferedReader) -> Chunks:
    # Not stream_reader, which takes a file that is cut short for a whole one.
    decompressor = zstandard.ZstdDecompressor(max_window_size=ZSTD_WINDOW)
    frame = decompressor.decompressobj()
    for data in iter(partial(file.read, _ZSTD_FEED), b""):
        while data:
            if frame.eof:
                frame = decompressor.decompressobj()
            yield frame.decompress(data)
            data = frame.unused_data if frame.eof else b""
    if not frame.eof:
        raise EOFError


_UNPACKERS: dict[bytes, Callable[[BufferedReader], Chunks]] = {
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\x50\x2a\x4d\x18": _zstd,  # as pzstd writes it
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
    if encoding := wide_encoding(first):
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
