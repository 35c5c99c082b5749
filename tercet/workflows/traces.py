"""Finds a withdrawn text in files, and erases it from those that Tercet wrote."""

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
from tercet.study.quotations import WITHDRAWN, WithdrawnTexts

SEARCHED_BYTES = 200_000_000
_LONGEST_PROSE = 1_000_000  # in bytes: a search by hash is slow

_TEXT_SUFFIXES = (".html", ".json", ".jsonl", ".csv", ".tsv", ".md", ".tex", ".txt", ".svg", ".log")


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
        forms = {form.encode() for text in texts for form in _written_forms(text)}
        self._forms = sorted(forms, key=len, reverse=True)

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
            if is_prose and self._hashes.find(content.decode(errors="replace")):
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
        if path.suffix in _TEXT_SUFFIXES and (content := self._blanked(path.read_bytes())):
            with rewriting(path) as scratch:
                scratch.write_bytes(content)
            return True
        return False

    def _blanked(self, content: bytes) -> bytes | None:
        blanked = content
        for form in self._forms:
            if form in blanked:
                whole_words = rb"(?<![A-Za-z])%b(?![A-Za-z])" % re.escape(form)
                blanked = re.sub(whole_words, WITHDRAWN.encode(), blanked)
        return None if blanked == content else blanked

    def _blanked_table(self, path: Path) -> pa.Table | None:
        """Only the column of texts is looked at: a label may read the same as an item."""
        try:
            table = pq.read_table(path)
        except pa.ArrowException:
            return None
        position = table.schema.get_field_index("text")
        cells = table.column(position).to_pylist() if position >= 0 else []
        gone = {cell for cell in cells if isinstance(cell, str) and item_id(cell) in self._ids}
        if not gone:
            return None
        column = table.schema.field(position)
        kept = [WITHDRAWN if isinstance(cell, str) and cell in gone else cell for cell in cells]
        return table.set_column(position, column, pa.array(kept, column.type))


def _written_forms(text: str) -> Iterator[str]:
    for form in (text, normalise(text)):
        yield from (form, form.replace('"', '""'), str(escape(form)))
        yield from (html.escape(form, quote=quote) for quote in (True, False))
        yield from (json.dumps(form, ensure_ascii=plain)[1:-1] for plain in (True, False))
