"""Collects a curator's own texts, from tables and from text files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tercet.collection.funnel import funnel
from tercet.collection.intake import (
    REPEATED,
    WITHDRAWN,
    Collected,
    checked_labels,
    intake_counts,
    label_all,
    record_collection,
)
from tercet.collection.reddit.posts import permalink_parts, post_named
from tercet.core.errors import InputError, counted
from tercet.core.files import Files, StrPath, file_list
from tercet.core.progress import progress_bar
from tercet.core.text import item_id, name_key, normalise
from tercet.formats.sources.crows_pairs import is_crows_pairs
from tercet.formats.sources.registry import REDDIT, post_ids, public_sources
from tercet.formats.tables import Table, file_format, limits, read_table, read_text, reading_as
from tercet.formats.tables.groups import group_column
from tercet.formats.tables.table import TEXT_NAMES
from tercet.study.folder import Study
from tercet.study.records.items import Added, Candidate, add_items, as_held, link_near_duplicates
from tercet.study.records.placement import add_group_values, value_hash

BLANK = "blank"

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_OTHER_COLUMNS = {
    "source_id": ("id", "source_id", "item_id", "sentence_id"),
    "target": ("target",),
    "bias_type": ("bias_type",),
    "licence": ("licence", "license"),
    "subreddit": ("subreddit",),
    "permalink": ("permalink", "full_link"),
}


@dataclass(frozen=True)
class _File:
    """A table, and its rows that have a text, with each cell under its column's role."""

    table: Table
    rows: list[dict[str, str]]
    description: str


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
    mask: bool = True,
    weak_labels: Mapping[str, str] | None = None,
    encoding: str | None = None,
    blanks: Sequence[str] = (),
) -> Collected:
    """Collect the texts of tables, or of text files with one text a line.

    Columns named ``id``, ``target``, ``bias_type`` and ``licence`` go into each origin. Rows
    with a ``subreddit``, or with a Reddit post's id or ``permalink``, come under Reddit's terms.

    Args:
        text: the column that holds the text, where that is not plain to see.
        group: a column whose equal values mark the texts that must share a split, or
            ``none``. A value is one group in all the files of a study.
        source: the name of the texts' source. The default is each file's name.
        licence: the texts' licence, best as an SPDX id, where no column gives it.
        mask: mask personal details, such as user mentions, e-mail addresses and phone numbers.
        weak_labels: a label, by question, to give every one of the texts.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
        blanks: values that mean an empty cell, such as ``NA``.
    """
    labels = checked_labels(study.scheme, weak_labels)
    paths = file_list(files)
    if not paths:
        raise InputError("No file was named.", "Name a table, or a text file.")
    by_source: dict[str, list[_File]] = defaultdict(list)
    for path in paths:
        with reading_as(encoding, blanks):
            file = _file(_read(path, text, sheet), text, group)
        by_source[normalise(source or "") or _source_name(file.table.path)].append(file)
    ids: list[str | None] = []
    new = new_labels = 0
    with study.store.writing():
        for name, own in by_source.items():
            added = _add_source(study, name, own, licence, mask)
            new_labels += label_all(study, added.ids, labels, name)
            ids += added.ids
            new += added.new
        link_near_duplicates(study, ids if new else ())
    in_all = Added(ids, new)
    read = [file for own in by_source.values() for file in own]
    return Collected(
        in_all.new,
        in_all.known,
        _funnel(read, in_all),
        weak_labels=new_labels,
        reading=[file.description for file in read] + _masking(read, ids),
        warnings=_licence_warnings(read, licence),
    )


def _add_source(study: Study, source: str, files: list[_File], licence: str, mask: bool) -> Added:
    rows = [row for file in files for row in file.rows]
    texts = as_held(study, [row["text"] for row in rows], mask=mask)
    pairs = zip(texts, rows, strict=True)
    added = add_items(study, [_candidate(text, row, source, licence) for text, row in pairs])
    add_group_values(study, zip(added.ids, (row.get("group", "") for row in rows), strict=True))
    filters = {"personal details": "masked"} if mask else {}
    record_collection(study, source, filters, _funnel(files, added), added)
    return added


def _funnel(files: list[_File], added: Added) -> pd.DataFrame:
    rows = sum(len(file.table.frame) for file in files)
    counts = {"texts": rows, BLANK: rows - len(added.ids), **intake_counts(added)}
    return funnel(counts, {"texts": [BLANK, WITHDRAWN, REPEATED]})


def _masking(files: list[_File], ids: list[str | None]) -> list[str]:
    texts = (row["text"] for file in files for row in file.rows)
    masked = sum(key not in (None, item_id(text)) for key, text in zip(ids, texts, strict=True))
    return [f"{counted(masked, 'text')} with personal details, which are masked"] if masked else []


def _licence_warnings(files: list[_File], licence: str) -> list[str]:
    unlicensed = sum(not _licence(row, licence) for file in files for row in file.rows)
    warning = (
        f"No licence is known for {counted(unlicensed, 'text')}. To record one, run this again "
        "with --licence ID."
    )
    return [warning] if unlicensed else []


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


def _file(table: Table, text: str | None, group: str | None) -> _File:
    columns = _columns(table, text, group)
    cells = pd.DataFrame({role: table.frame[name].str.strip() for role, name in columns.items()})
    cells = cells[cells["text"] != ""]
    if cells.empty:
        raise table.error(f"The column {columns['text']!r} is blank.", "Name another with --text.")
    rows = [dict(zip(columns, values, strict=True)) for values in cells.to_numpy().tolist()]
    _mark_reddits(rows)
    used = [f"{role.replace('_', ' ')} from {column!r}" for role, column in columns.items()]
    facts = [counted(len(rows), "text"), *used, *table.notes]
    return _File(table, rows, f"{table.path}: {'; '.join(facts)}")


def _columns(table: Table, text: str | None, group: str | None) -> dict[str, str]:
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
    if column := group_column(table, group, taken=[columns["text"]]):
        columns["group"] = column
    return columns


def _source_name(path: Path) -> str:
    """A file that is only called ``reddit.csv`` must not get that source's credit and terms."""
    return f"{path.stem} (file)" if path.stem.strip().casefold() in public_sources() else path.stem


def _candidate(text: str, row: Mapping[str, str], source: str, licence: str) -> Candidate:
    return Candidate(
        text,
        source,
        row.get("source_id", ""),
        _licence(row, licence),
        f"{source}:{value_hash(row['group'])}" if row.get("group") else "",
        row.get("target", ""),
        row.get("bias_type", ""),
    )


def _mark_reddits(rows: list[dict[str, str]]) -> None:
    """Put the rows that name a Reddit post under Reddit's terms, with the post as their id."""
    posts = post_ids([row.get("source_id", "") for row in rows])
    for row in rows:
        address = row.get("permalink", "")
        linked = post_named(address) if "subreddit" in permalink_parts(address) else None
        if linked or row.get("source_id") in posts:
            row["source_id"] = linked or row["source_id"]
            row["licence"] = public_sources()[REDDIT].licence


def _licence(row: Mapping[str, str], given: str) -> str:
    fallback = public_sources()[REDDIT].licence if row.get("subreddit") else ""
    return row.get("licence") or given or fallback
