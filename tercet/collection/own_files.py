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
from tercet.core.errors import counted
from tercet.core.items import Item
from tercet.core.progress import progress_bar
from tercet.core.text import normalise
from tercet.formats.labelled.files import Data, open_files
from tercet.formats.labelled.texts import Rows, joined, refuse_lost_context
from tercet.formats.sources.own_texts import OwnTexts, own_texts
from tercet.formats.sources.registry import REDDIT, public_sources
from tercet.formats.tables import reading_as
from tercet.study.folder import Study
from tercet.study.records.items import Added, Candidate, add_items, held_items, link_near_duplicates
from tercet.study.records.placement import (
    add_group_values,
    read_splits,
    remember_splits,
    value_hash,
)

BLANK = "blank"


@progress_bar("Collecting")
def collect_file(
    study: Study,
    files: Data,
    *,
    text: str | None = None,
    context: Sequence[str] = (),
    details: Sequence[str] = (),
    group: str | None = None,
    splits: bool = True,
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
        files: their paths, a folder of train, validation and test files, or a frame.
        text: the column that holds the text, where that is not plain to see.
        context: the columns that annotators and models see with the text, or ``none``.
        details: columns to keep with each item, which they never see.
        group: a column whose equal values mark the texts that must share a split, or
            ``none``. A value is one group in all the files of a study.
        splits: where the files give two splits or more, keep each new item in its own.
        source: the name of the texts' source. The default is each file's name.
        licence: the texts' licence, best as an SPDX id, where no column gives it.
        mask: mask personal details, such as user mentions, e-mail addresses and phone numbers.
        weak_labels: a label, by question, to give every one of the texts.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
        blanks: values that mean an empty cell, such as ``NA``.
    """
    labels = checked_labels(study.scheme, weak_labels)
    details = [details] if isinstance(details, str) else details
    with reading_as(encoding, blanks):
        opened = open_files(files, text, sheet)
    by_source: dict[str, list[OwnTexts]] = defaultdict(list)
    for table in opened.tables:
        file = own_texts(table, text, context, details, group)
        by_source[normalise(source or "") or _source_name(table.path)].append(file)
    read = [file for own in by_source.values() for file in own]
    rows = joined([file.texts for file in read], splits=splits)
    refuse_lost_context(rows, context)
    ids: list[str | None] = []
    new = new_labels = 0
    with study.store.writing():
        for name, own in by_source.items():
            added = _add_source(study, name, own, licence, mask)
            new_labels += label_all(study, added.ids, labels, name)
            ids += added.ids
            new += added.new
        link_near_duplicates(study, ids if new else ())
        placed = _keep_splits(study, rows, ids)
    in_all = Added(ids, new)
    return Collected(
        in_all.new,
        in_all.known,
        _funnel(read, in_all),
        weak_labels=new_labels,
        reading=[file.description for file in read] + _masking(read, ids) + placed,
        warnings=opened.passed_over + _licence_warnings(read, licence),
    )


def _add_source(
    study: Study, source: str, files: list[OwnTexts], licence: str, mask: bool
) -> Added:
    rows = [row for file in files for row in file.origins]
    items = held_items(study, [item for file in files for item in file.items], mask=mask)
    pairs = zip(items, rows, strict=True)
    added = add_items(study, [_candidate(item, row, source, licence) for item, row in pairs])
    add_group_values(study, zip(added.ids, (row.get("group", "") for row in rows), strict=True))
    filters = {"personal details": "masked"} if mask else {}
    record_collection(study, source, filters, _funnel(files, added), added)
    return added


def _keep_splits(study: Study, read: Rows, ids: list[str | None]) -> list[str]:
    """One file that is called ``test.csv`` divides nothing. An item that has a split keeps it."""
    rows = read.rows[read.rows["text"].str.strip() != ""].assign(item=ids)
    if rows["split"].nunique() < 2:
        return []
    rows = rows[~rows["item"].isin(list(read_splits(study)))].dropna(subset=["item", "split"])
    sizes = []
    for split, part in rows.groupby("split", sort=False):
        remember_splits(study, dict.fromkeys(part["item"], str(split)), "imported")
        sizes.append(f"{len(part):,} {split}")
    return [f"the files' splits, which a release keeps: {', '.join(sizes)}"] if sizes else []


def _funnel(files: list[OwnTexts], added: Added) -> pd.DataFrame:
    rows = sum(len(file.texts.rows) for file in files)
    counts = {"texts": rows, BLANK: rows - len(added.ids), **intake_counts(added)}
    return funnel(counts, {"texts": [BLANK, WITHDRAWN, REPEATED]})


def _masking(files: list[OwnTexts], ids: list[str | None]) -> list[str]:
    rows = pd.concat([file.texts.rows for file in files])
    unmasked = rows["id"][rows["text"].str.strip() != ""].tolist()
    masked = sum(key not in (None, given) for key, given in zip(ids, unmasked, strict=True))
    return [f"{counted(masked, 'text')} with personal details, which are masked"] if masked else []


def _licence_warnings(files: list[OwnTexts], licence: str) -> list[str]:
    unlicensed = sum(not _licence(row, licence) for file in files for row in file.origins)
    warning = (
        f"No licence is known for {counted(unlicensed, 'text')}. To record one, run this again "
        "with --licence ID."
    )
    return [warning] if unlicensed else []


def _source_name(path: Path) -> str:
    """A file that is only called ``reddit.csv`` must not get that source's credit and terms."""
    return f"{path.stem} (file)" if path.stem.strip().casefold() in public_sources() else path.stem


def _candidate(item: Item, row: Mapping[str, str], source: str, licence: str) -> Candidate:
    return Candidate(
        item.text,
        source,
        row.get("source_id", ""),
        _licence(row, licence),
        f"{source}:{value_hash(row['group'])}" if row.get("group") else "",
        row.get("target", ""),
        row.get("bias_type", ""),
        context=item.context,
        item_details=item.details,
    )


def _licence(row: Mapping[str, str], given: str) -> str:
    fallback = public_sources()[REDDIT].licence if row.get("subreddit") else ""
    return row.get("licence") or given or fallback
