"""Streams the content of a compressed or plain file, and notices when it is cut short."""

import bz2
import codecs
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase, BufferedReader
from itertools import chain
from typing import BinaryIO, cast

import zstandard

from tercet.core.tables.encoding import wide_encoding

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
