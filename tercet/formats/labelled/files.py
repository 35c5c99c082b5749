"""Finds the files that hold a data set's splits, and reads each as a table."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.files import StrPath
from tercet.core.text import name_key
from tercet.formats.release.layout import SPLITS
from tercet.formats.tables import Table, file_format, limits, read_table, read_text
from tercet.formats.tables.table import TEXT_NAMES

_SPLIT_BY_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson", ".parquet")
_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_SHARD = re.compile(r"-\d+-of-\d+")


def split_named(name: str) -> str | None:
    """Return the split that a name such as ``dev`` or ``toxicbias_val`` stands for."""
    words = re.findall("[a-z]+", name.lower())
    named = {_SPLIT_BY_WORD[word] for word in words if word in _SPLIT_BY_WORD}
    return named.pop() if len(named) == 1 else None


def table_files(folder: Path) -> list[Path]:
    """List a folder's tables, without hidden files and the lock files of spreadsheets."""
    return sorted(
        path
        for path in folder.glob("*")
        if path.suffix.lower() in _TABLE_SUFFIXES
        and not path.name.startswith((".", "~$"))
        and path.is_file()
    )


def split_files(folder: Path) -> dict[str, list[Path]]:
    """Return the files of each split that a folder, or its ``data`` folder, holds."""
    for place in (folder, folder / "data"):
        files = table_files(place)
        found = {split: [p for p in files if split_named(p.stem) == split] for split in SPLITS}
        for split, paths in found.items():
            if len(paths) > 1 and not all(_SHARD.search(path.stem) for path in paths):
                raise InputError(
                    f"Several files could be the {split} split: {listing(p.name for p in paths)}.",
                    "Keep one of them in this folder.",
                    path=place,
                )
        if any(found.values()):
            return {split: paths for split, paths in found.items() if paths}
    raise InputError(
        "This folder is no release, and has no train, validation or test file.",
        "Name the files train.csv, val.csv and test.csv, or give one file with a split column.",
        path=folder,
    )


def read_lines(path: StrPath) -> Table:
    """Read a text file as a table with the one column ``text``, without blank lines."""
    numbered = enumerate(read_text(path).split("\n"), start=1)
    lines = {number: line.strip() for number, line in numbered if line.strip()}
    if not lines:
        raise InputError("The file is blank.", "Write one text on each line.", path=path)
    for number, line in lines.items():
        if len(line) > limits.CELL_CHARACTERS:
            limit = f"{limits.CELL_CHARACTERS:,} characters"
            raise limits.past_limit("The line's length", limit, Path(path), number)
    return Table(pd.DataFrame({"text": pd.Series(lines, dtype=object)}), Path(path))


def is_text_file(path: StrPath) -> bool:
    return file_format(path) == "delimited" and Path(path).suffix.lower() in _TEXT_SUFFIXES


def read_texts_table(path: StrPath, text: str | None, sheet: str | None) -> Table:
    """Read a table, or a text file with one text a line."""
    if is_text_file(path):
        table = read_lines(path)
        lines = table.frame["text"]
        names = {name_key(name) for name in ([text] if text else TEXT_NAMES)}
        if name_key(lines.iloc[0]) in names and len(lines) > 1:
            frame = pd.DataFrame({lines.iloc[0]: lines.iloc[1:]})
            return replace(table, frame=frame, notes=["the first line is a header"])
        # Spreadsheets save tables as .txt too.
        header = any(names & set(map(name_key, lines.iloc[0].split(mark))) for mark in "\t;,")
        if not (text or header or lines.str.contains("\t").all()):
            return table
    return read_table(path, sheet=sheet)
