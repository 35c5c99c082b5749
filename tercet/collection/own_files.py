"""Collects a curator's own texts, from tables and from text files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tercet.collection.funnel import funnel
from tercet.collection.intake import REPEATED, WITHDRAWN, Collected, intake_counts, take_in
from tercet.collection.weak_labels import checked_labels, label_all
from tercet.core.errors import InputError, counted
from tercet.core.files import Files, StrPath, file_list
from tercet.core.personal import find_personal, mask_personal
from tercet.core.progress import progress_bar
from tercet.core.sources.crows_pairs import is_crows_pairs
from tercet.core.tables import Table, file_format, limits, read_table, read_text
from tercet.core.tables.table import TEXT_NAMES
from tercet.core.text import digest, label_key, name_key, normalise
from tercet.study.folder import Study
from tercet.study.items import Candidate

BLANK = "blank"

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_OTHER_COLUMNS = {
    "source_id": ("id", "source_id", "item_id", "sentence_id"),
    "target": ("target",),
    "bias_type": ("bias_type",),
    "licence": ("licence", "license"),
}
_GROUP_NAMES = ("group_id", "pair_id", "thread_id", "group", "pair")


@progress_bar("Collecting")
def collect_file(
    study: Study,
    files: Files,
    *,
    text: str | None = None,
    group: str | None = None,
    sheet: str | None = None,
    source: str | None = None,
    licence: str = "",
    mask: bool = False,
    weak_labels: Mapping[str, str] | None = None,
) -> Collected:
    """Collect the texts of tables, or of text files with one text a line.

    Columns named ``id``, ``target``, ``bias_type`` and ``licence`` go into each origin.

    Args:
        text: the column that holds the text, where that is not plain to see.
        group: a column whose equal values mark the texts that must share a split.
        source: the name of the texts' source. The default is each file's name.
        licence: the texts' licence, best as an SPDX id, where no column gives it.
        mask: mask user mentions, e-mail addresses and phone numbers.
        weak_labels: a label, by question, to give every one of the texts.
    """
    labels = checked_labels(study.scheme, weak_labels)
    paths = file_list(files)
    if not paths:
        raise InputError("No file was named.", "Name a table, or a text file.")
    candidates: list[Candidate] = []
    reading: list[str] = []
    warnings: list[str] = []
    rows = 0
    for path in paths:
        table = _read(path, text, sheet)
        columns = _columns(table, text, group, warnings)
        name = normalise(source or "") or table.path.stem
        found = list(_candidates(table, columns, name, licence))
        if not found:
            raise table.error(
                f"The column {columns['text']!r} is blank.", "Name another with --text."
            )
        used = [f"{role.replace('_', ' ')} from {column!r}" for role, column in columns.items()]
        reading.append(f"{path}: {'; '.join([counted(len(found), 'text'), *used, *table.notes])}")
        candidates += found
        rows += len(table.frame)
    if mask:
        candidates = [replace(one, text=mask_personal(one.text)) for one in candidates]
    with study.store.writing():
        added = take_in(study, candidates)
        new_labels = 0
        for name in sorted({one.source for one in candidates}):
            pairs = zip(added.ids, candidates, strict=True)
            new_labels += label_all(
                study, [i for i, one in pairs if one.source == name], labels, name
            )
    counts = {"texts": rows, BLANK: rows - len(candidates), **intake_counts(added)}
    return Collected(
        added.new,
        added.known,
        funnel(counts, {"texts": [BLANK, WITHDRAWN, REPEATED]}),
        weak_labels=new_labels,
        reading=reading,
        warnings=warnings + _cautions(candidates, added.ids),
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


def _read(path: StrPath, text: str | None, sheet: str | None) -> Table:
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


def _columns(
    table: Table, text: str | None, group: str | None, warnings: list[str]
) -> dict[str, str]:
    if not text and is_crows_pairs(table):
        raise table.error(
            "This is CrowS-Pairs.", "Use `tercet collect crows-pairs`, or give --text."
        )
    original = table.find("version") and table.find("data")
    if not text and (original or (table.find("sentences") and table.find("context"))):
        raise table.error(
            "This looks like StereoSet.", "Use `tercet collect stereoset`, or give --text."
        )
    columns = {"text": table.text_column(text)}
    for role, names in _OTHER_COLUMNS.items():
        if (column := table.find(*names)) and column != columns["text"]:
            columns[role] = column
    if group:
        columns["group"] = table.column(group)
    elif column := table.find(*_GROUP_NAMES):
        cells = table.frame[column]
        largest = max(cells[cells != ""].value_counts(), default=0)
        # In this field "group" as often names the people that a text is about.
        if largest <= max(3, len(cells) // 20) or name_key(column) != "group":
            columns["group"] = column
        else:
            warnings.append(
                f"{table.path}: the column {column!r} was not used, since it would keep "
                f"{largest:,} texts in one split. If that is meant, add --group {column}."
            )
    return columns


def _candidates(
    table: Table, columns: Mapping[str, str], source: str, licence: str
) -> Iterator[Candidate]:
    for values in zip(*(table.frame[column].tolist() for column in columns.values()), strict=True):
        row = dict(zip(columns, map(str.strip, values), strict=True))
        if row["text"]:
            group = label_key(row.get("group", ""))
            yield Candidate(
                row["text"],
                source,
                row.get("source_id", ""),
                row.get("licence") or licence,
                f"{source}:{digest(group)}" if group else "",
                row.get("target", ""),
                row.get("bias_type", ""),
            )


def _cautions(candidates: list[Candidate], ids: list[str | None]) -> list[str]:
    warnings = []
    pairs = zip(ids, candidates, strict=True)
    if personal := sorted({key for key, one in pairs if key and find_personal(one.text)}):
        warnings.append(
            f"There is a user mention, e-mail address or phone number in "
            f"{counted(len(personal), 'item')}, such as {personal[0]}. Mend each with `tercet "
            "correct` or `tercet withdraw`; --mask masks them as they are collected."
        )
    if unlicensed := sum(not one.licence for one in candidates):
        warnings.append(
            f"No licence is known for {counted(unlicensed, 'text')}. To record one, run this "
            "again with --licence ID."
        )
    return warnings
