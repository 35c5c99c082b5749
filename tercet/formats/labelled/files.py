"""Finds the files that hold a data set's splits, and reads each as a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme
from tercet.core.text import name_key
from tercet.formats.release.layout import SCHEME, SPLITS
from tercet.formats.tables import Table, TableSource, file_format, limits, read_table, read_text
from tercet.formats.tables.header import usual_names
from tercet.formats.tables.sheets import in_scheme_names
from tercet.formats.tables.table import TEXT_NAMES, is_prose

# A table, a folder of train, validation and test files, a frame, or several of these.
Data: TypeAlias = TableSource | Iterable[TableSource]

_SPLIT_BY_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson", ".parquet")
# These often hold other things, so they count only for a split that no table holds.
_OTHER_SUFFIXES = (".json", ".tab", ".xlsm", ".gz", ".zip", ".zst")
_TEXT_SUFFIXES = (".txt", ".text", ".md")
_SHARD = re.compile(r"-\d+-of-\d+")


@dataclass
class DataFiles:
    """The tables that some files, folders and frames hold.

    Attributes:
        paths: the files that were read.
        passed_over: a sentence for each folder that holds more than was read.
    """

    tables: list[Table] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)


def open_files(
    data: Data, text: str | None = None, sheet: str | None = None, scheme: Scheme | None = None
) -> DataFiles:
    """Read each file that is named, and the files of each folder's splits."""
    opened = DataFiles()
    for source in each_once(data):
        if isinstance(source, pd.DataFrame):
            opened.tables.append(read_table(source))
        elif source.is_dir():
            _open_folder(source, text, sheet, opened)
        else:
            opened.tables.append(read_texts_table(source, text, sheet))
            opened.paths.append(source)
    if not opened.tables:
        raise InputError("No file was named.", "Name a table, a text file or a folder of them.")
    return replace(
        opened, tables=[in_scheme_names(one, scheme) for one in _headed_alike(opened.tables)]
    )


def _headed_alike(tables: Iterable[Table]) -> Iterator[Table]:
    """Spell each column as the first file does. A context's name is part of its item's id."""
    spelling: dict[str, str] = {}
    for table in tables:
        own: list[str] = table.frame.columns.tolist()
        names = [spelling.get(name_key(name), name) for name in own]
        distinct = len(set(names)) == len(names)
        yield replace(table, frame=table.frame.set_axis(names, axis=1)) if distinct else table
        spelling = {name_key(name): name for name in own} | spelling


def each_once(data: Data) -> list[Path | pd.DataFrame]:
    """List the paths, without repeats, and then the frames."""
    if isinstance(data, pd.DataFrame):
        return [data]
    sources = list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    paths = (Path(one) for one in sources if not isinstance(one, pd.DataFrame))
    return [*dict.fromkeys(paths), *(one for one in sources if isinstance(one, pd.DataFrame))]


def _open_folder(folder: Path, text: str | None, sheet: str | None, opened: DataFiles) -> None:
    tables = []
    for files in (by_split := folder_files(folder)):
        if _is_texts_and_labels(files):
            tables.append(_texts_beside_labels(*sorted(files, key=_names_labels)))
        else:
            tables += [read_texts_table(file, text, sheet) for file in files]
    read = [file for files in by_split for file in files]
    others = [p for p in _entries(read[0].parent) if p not in read and p.name != SCHEME]
    for other in set(others) & set(table_files(read[0].parent)):
        _refuse_unnamed_split(other, tables, text, sheet)
    if others:
        names = listing((path.name for path in others), len(others))
        opened.passed_over.append(f"Passed over in {folder.resolve().name}, as no split: {names}.")
    opened.tables += tables
    opened.paths += read


def _refuse_unnamed_split(
    path: Path, splits: Sequence[Table], text: str | None, sheet: str | None
) -> None:
    """A table like the splits may be one more, unless it is what they were cut from."""
    try:
        table = read_texts_table(path, text, sheet)
        texts = set(table.frame[table.text_column(text)])
    except InputError:
        return
    if any(_column_keys(table) == _column_keys(split) for split in splits):
        known = {cell for one in splits for cell in one.frame[one.text_column(text)]}
        if not known <= texts:
            raise table.error(
                "This file has the columns of the splits beside it, and its name gives no split.",
                "Name it for one of train, validation and test, or move it out of the folder.",
            )


def _column_keys(table: Table) -> set[str]:
    return set(map(name_key, table.frame.columns))


def split_named(name: str) -> str | None:
    """Return the split that a name such as ``dev``, ``toxicbias_val`` or ``testset`` stands for."""
    words = (re.sub("(set|data)$", "", word) for word in re.findall("[a-z]+", name.lower()))
    named = {_SPLIT_BY_WORD[word] for word in words if word in _SPLIT_BY_WORD}
    return named.pop() if len(named) == 1 else None


def _entries(folder: Path) -> list[Path]:
    """List a folder, without hidden files and the lock files of spreadsheets."""
    return sorted(path for path in folder.glob("*") if not path.name.startswith((".", "~$")))


def table_files(folder: Path, suffixes: Sequence[str] = _TABLE_SUFFIXES) -> list[Path]:
    return [p for p in _entries(folder) if p.suffix.lower() in suffixes and p.is_file()]


def folder_files(folder: Path) -> list[list[Path]]:
    """Return the files of each of a folder's splits, or else its only table."""
    tables = table_files(folder)
    if len(tables) == 1 and not split_named(tables[0].stem) and not table_files(folder / "data"):
        return [tables]
    return list(split_files(folder).values())


def split_files(folder: Path) -> dict[str, list[Path]]:
    """Return the files of each split that a folder, or its ``data`` folder, holds."""
    for place in (folder, folder / "data"):
        found = {}
        for split in SPLITS:
            usual, other = (
                [path for path in table_files(place, suffixes) if split_named(path.stem) == split]
                for suffixes in (_TABLE_SUFFIXES, _OTHER_SUFFIXES)
            )
            if paths := usual or other:
                found[split] = paths
            shards = all(_SHARD.search(path.stem) for path in paths)
            if len(paths) > 1 and not (shards or _is_texts_and_labels(paths)):
                raise InputError(
                    f"Several files could be the {split} split: {listing(p.name for p in paths)}.",
                    "Keep one of them in this folder.",
                    path=place,
                )
        if found:
            return found
    raise InputError(
        "This folder is no release, and has no train, validation or test file.",
        "Name the files train.csv, val.csv and test.csv, or give one file with a split column.",
        path=folder,
    )


def _names_labels(path: Path) -> bool:
    return bool(re.search(r"(?<![a-z])labels?$", path.stem.lower()))


def _is_texts_and_labels(files: Sequence[Path]) -> bool:
    """TweetEval has ``train_text.txt`` beside ``train_labels.txt``."""
    return sorted(map(_names_labels, files)) == [False, True] and all(map(is_text_file, files))


def _texts_beside_labels(texts: Path, labels: Path) -> Table:
    table, answers = read_lines(texts), read_lines(labels).frame["text"]
    frame = pd.concat([table.frame, answers.rename("label")], axis=1).sort_index().fillna("")
    if (lines := table.frame.index[-1]) != answers.index[-1]:
        raise table.error(
            f"This file has {counted(lines, 'line')}, and {labels.name} has {answers.index[-1]:,}.",
            "Give each text its label on the same line, or join the two in one table.",
        )
    return replace(table, frame=frame, notes=[f"the labels are the lines of {labels.name}"])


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
    return Table(pd.DataFrame({"text": pd.Series(lines, dtype=str)}), Path(path))


def is_text_file(path: StrPath) -> bool:
    """``lines.txt.dev`` is one, and ``lines.txt.csv`` is not."""
    known = [
        s for s in map(str.lower, Path(path).suffixes) if s in _TABLE_SUFFIXES + _TEXT_SUFFIXES
    ]
    named = known[-1] in _TEXT_SUFFIXES if known else not Path(path).suffix
    return file_format(path) == "delimited" and named


def read_texts_table(path: TableSource, text: str | None, sheet: str | None = None) -> Table:
    """Read a table, a frame, or a text file with one text a line."""
    if not isinstance(path, pd.DataFrame) and is_text_file(path):
        table = read_lines(path)
        lines = table.frame["text"]
        names = {name_key(name) for name in ([text] if text else TEXT_NAMES)}
        if name_key(lines.iloc[0]) in names and len(lines) > 1:
            frame = pd.DataFrame({lines.iloc[0]: lines.iloc[1:]})
            return replace(table, frame=frame, notes=["the first line is a header"])
        # Spreadsheets save tables as .txt too.
        splits = (lines.iloc[0].split(mark) for mark in "\t;,")
        header = any(usual_names(row) and not any(map(is_prose, row)) for row in splits if row[1:])
        if not (text or header or lines.str.contains("\t").all()):
            return table
    return read_table(path, sheet=sheet)
