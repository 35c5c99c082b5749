"""Collects a curator's own texts, from tables and from text files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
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
from tercet.core.errors import InputError, counted
from tercet.core.files import Files, file_list
from tercet.core.progress import progress_bar
from tercet.core.text import item_id, normalise
from tercet.formats.labelled.files import read_texts_table
from tercet.formats.sources.own_texts import OwnTexts, own_texts
from tercet.formats.sources.registry import (
    REDDIT,
    public_sources,
)
from tercet.formats.tables import reading_as
from tercet.study.folder import Study
from tercet.study.records.items import Added, Candidate, add_items, as_held, link_near_duplicates
from tercet.study.records.placement import add_group_values, value_hash

BLANK = "blank"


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
    by_source: dict[str, list[OwnTexts]] = defaultdict(list)
    for path in paths:
        with reading_as(encoding, blanks):
            file = own_texts(read_texts_table(path, text, sheet), text, group)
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


def _add_source(
    study: Study, source: str, files: list[OwnTexts], licence: str, mask: bool
) -> Added:
    rows = [row for file in files for row in file.rows]
    texts = as_held(study, [row["text"] for row in rows], mask=mask)
    pairs = zip(texts, rows, strict=True)
    added = add_items(study, [_candidate(text, row, source, licence) for text, row in pairs])
    add_group_values(study, zip(added.ids, (row.get("group", "") for row in rows), strict=True))
    filters = {"personal details": "masked"} if mask else {}
    record_collection(study, source, filters, _funnel(files, added), added)
    return added


def _funnel(files: list[OwnTexts], added: Added) -> pd.DataFrame:
    rows = sum(len(file.table.frame) for file in files)
    counts = {"texts": rows, BLANK: rows - len(added.ids), **intake_counts(added)}
    return funnel(counts, {"texts": [BLANK, WITHDRAWN, REPEATED]})


def _masking(files: list[OwnTexts], ids: list[str | None]) -> list[str]:
    texts = (row["text"] for file in files for row in file.rows)
    masked = sum(key not in (None, item_id(text)) for key, text in zip(ids, texts, strict=True))
    return [f"{counted(masked, 'text')} with personal details, which are masked"] if masked else []


def _licence_warnings(files: list[OwnTexts], licence: str) -> list[str]:
    unlicensed = sum(not _licence(row, licence) for file in files for row in file.rows)
    warning = (
        f"No licence is known for {counted(unlicensed, 'text')}. To record one, run this again "
        "with --licence ID."
    )
    return [warning] if unlicensed else []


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


def _licence(row: Mapping[str, str], given: str) -> str:
    fallback = public_sources()[REDDIT].licence if row.get("subreddit") else ""
    return row.get("licence") or given or fallback
