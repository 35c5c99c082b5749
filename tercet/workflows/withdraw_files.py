"""Finds and blanks withdrawn texts in files, in each form in which Tercet writes them."""

import html
import json
import os
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from markupsafe import escape

from tercet.core.files import rewriting
from tercet.core.text import item_id, normalise
from tercet.study.records.quotations import WITHDRAWN, WithdrawnTexts

SEARCHED_BYTES = 200_000_000
_LONGEST_PROSE = 1_000_000  # in bytes: a search by hash is slow

_TEXT_SUFFIXES = (".html", ".json", ".jsonl", ".csv", ".tsv", ".md", ".tex", ".txt", ".svg", ".log")
# A report shades marked words, and so cuts a text into pieces with these tags between them.
_SHADING = rb"</?mark\b[^<>]*>"
_SHADED = re.compile(rb"(?<=>)[^<>]*+(?:%b[^<>]*+)++" % _SHADING)


def _unshaded(page: bytes) -> bytes:
    return re.sub(_SHADING, b"", page)


def files_under(folder: Path, *, skipping: Collection[Path] = ()) -> Iterator[Path]:
    """Yield the files of a size to search, without following links or entering hidden folders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and Path(parent, name) not in skipping
        )
        for path in (Path(parent, name) for name in sorted(names)):
            wanted = path.is_file() and not path.is_symlink() and path not in skipping
            if wanted and path.stat().st_size <= SEARCHED_BYTES:
                yield path


class Traces:
    """The ways in which some items can stand in a file.

    A table's cells are matched by id, so they are found after the store has forgotten the text.
    """

    def __init__(self, ids: Collection[str], texts: Iterable[str], hashes: WithdrawnTexts) -> None:
        self._ids, self._hashes = ids, hashes
        forms = {form for text in texts for form in _written_forms(text)}
        self._forms = sorted(map(str.encode, forms), key=len, reverse=True)

    def are_in(self, path: Path) -> bool:
        try:
            if path.suffix == ".parquet":
                return self._blanked_table(path) is not None
            if path.suffix in (".xlsx", ".ods"):
                with zipfile.ZipFile(path) as book:
                    parts = [one for one in book.infolist() if one.file_size <= SEARCHED_BYTES]
                    return any(self._blanked(book.read(part)) is not None for part in parts)
            content = path.read_bytes()
            is_prose = path.suffix in (*_TEXT_SUFFIXES, ".toml") and len(content) <= _LONGEST_PROSE
            if is_prose and self._hashes.find(_unshaded(content).decode(errors="replace")):
                return True
            return self._blanked(content) is not None
        except (OSError, zipfile.BadZipFile):
            return False

    def erase_from(self, path: Path) -> bool:
        """Write ``[withdrawn]`` in the place of the texts, and tell whether there were any."""
        if path.suffix == ".parquet" and (table := self._blanked_table(path)) is not None:
            with rewriting(path) as scratch:
                pq.write_table(table, scratch)
            return True
        if path.suffix not in _TEXT_SUFFIXES:
            return False
        before = path.read_bytes()
        content = _SHADED.sub(self._blanked_if_shaded, before) if path.suffix == ".html" else before
        if (content := self._blanked(content) or content) != before:
            with rewriting(path) as scratch:
                scratch.write_bytes(content)
        return content != before

    def _blanked_if_shaded(self, stretch: re.Match[bytes]) -> bytes:
        return self._blanked(_unshaded(stretch[0])) or stretch[0]

    def _blanked(self, content: bytes) -> bytes | None:
        blanked = content
        for form in self._forms:
            if form in blanked:
                whole_words = rb"(?<![A-Za-z])%b(?![A-Za-z])" % re.escape(form)
                blanked = re.sub(whole_words, WITHDRAWN.encode(), blanked)
        return None if blanked == content else blanked

    def _blanked_table(self, path: Path) -> pa.Table | None:
        """Only the columns that hold texts are looked at: a label may read the same as an item."""
        try:
            before = table = pq.read_table(path)
        except pa.ArrowException:
            return None
        names = table.column_names
        ids = table["id"].to_pylist() if "id" in names else [None] * len(table)
        for name in (one for one in ("text", "context", "details") if one in names):
            cells = table[name].to_pylist()
            kept = [
                self._cell(name, cell, key in self._ids)
                for cell, key in zip(cells, ids, strict=True)
            ]
            if kept != cells:
                column = table.schema.field(name)
                table = table.set_column(names.index(name), column, pa.array(kept, column.type))
        return None if table is before else table

    def _cell(self, column: str, cell: object, is_withdrawn: bool) -> object:
        if not isinstance(cell, str):
            return cell
        if column == "text":
            return WITHDRAWN if is_withdrawn or item_id(cell) in self._ids else cell
        return "" if is_withdrawn else (self._blanked(cell.encode()) or b"").decode() or cell


def _written_forms(text: str) -> Iterator[str]:
    for form in (text, normalise(text)):
        yield from (form, form.replace('"', '""'), str(escape(form)))
        yield from (html.escape(form, quote=quote) for quote in (True, False))
        for plain in (True, False):
            # A context is JSON, which may stand in a cell of a CSV or a string of other JSON.
            written = json.dumps(form, ensure_ascii=plain)[1:-1]
            yield from (written, written.replace('"', '""'))
            yield from (json.dumps(written, ensure_ascii=outer)[1:-1] for outer in (True, False))
