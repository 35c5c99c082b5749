"""Reads annotators' attributes: from a table of people, Prolific's export, or LeWiDi's files."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.attributes import (
    Bands,
    as_number,
    attribute_frame,
    cut_into_bands,
    one_value_each,
)
from tercet.core.errors import listing
from tercet.core.text import label_key, person_key
from tercet.formats.tables import Table, TableSource, read_table
from tercet.formats.tables.documents import load_json
from tercet.formats.tables.header import is_unnamed
from tercet.formats.tables.text_files import read_options

Row = tuple[str, str, str]

_WHO = [
    f"{role} {suffix}"
    for role in ("annotator", "participant", "worker", "rater", "coder", "person", "user", "")
    for suffix in ("", "id", "name", "email")
    if role or suffix
]
_PROLIFIC = ("Submission id", "Participant id", "Status")
# Prolific's own records of a submission, which stand before the attributes.
_PROLIFIC_RECORDS = (
    *(*_PROLIFIC, "Custom study tncs accepted at", "Started at", "Completed at", "Reviewed at"),
    *("Archived at", "Time taken", "Completion code", "Total approvals"),
)
_FEWEST_TO_TELL_IDS = 12  # rows


@dataclass(frozen=True)
class PeopleFile:
    """`people` has a row for each annotator and attribute. `reading` says how it was read."""

    people: pd.DataFrame
    names: list[str]
    reading: list[str]


def read_people(
    sources: Sequence[TableSource],
    *,
    known: Collection[str] = (),
    annotator: str | None = None,
    attributes: Sequence[str] = (),
    bands: Bands | None = None,
    sheet: str | None = None,
) -> PeopleFile:
    """Read tables in which a row is about one person, and the other columns are attributes.

    Args:
        known: the names of the annotators, by which their column is found.
        annotator: that column, where it cannot be found so.
        attributes: the only columns to keep.
        bands: for attributes that are numbers, where to cut them.
    """
    keys = set(map(person_key, known))
    rows: list[Row] = []
    names: dict[str, str] = {}
    reading = []
    for source in sources:
        if found := list(dict.fromkeys(_lewidi_groups(source))):
            listed = [row[0] for row in found]
            reading.append(f"{Path(source).name}: LeWiDi's format; attributes: 'group'.")
        else:
            table = read_table(source, sheet=sheet)
            how, listed, found = _plain_table(table, keys, annotator, attributes)
            reading.append(f"{table.path.name}: {'; '.join([how, *table.notes])}.")
        rows += found
        names |= {person_key(name): name for name in listed}
    blanks = read_options().blanks
    people = attribute_frame(row for row in rows if label_key(row[2]) not in blanks)
    # Bands come first: somebody who was 34 in one session and 35 in the next is in one band.
    people = one_value_each(cut_into_bands(people, bands or {}))
    return PeopleFile(people, list(names.values()), reading)


def _plain_table(
    table: Table, known: set[str], annotator: str | None, wanted: Sequence[str]
) -> tuple[str, list[str], list[Row]]:
    if not table.has_header:
        raise table.error("The table has no header.", "Name each attribute in the first row.")
    frame, kind, skipped = table.frame, "attributes of people", []
    if all(map(table.find, _PROLIFIC)):
        kind, annotator = "Prolific's export", annotator or _PROLIFIC[1]
        skipped = [table.find(name) for name in _PROLIFIC_RECORDS]
        # It lists those who looked and left too. Nothing is kept of them.
        frame = frame[frame[table.column(annotator)].map(person_key).isin(known)]
        if frame.empty:
            cause = "None of these participants is among the annotators."
            raise table.error(cause, "Bring in their votes first, or check the file.")
        if left := len(table.frame) - len(frame):
            kind += f", without the {left:,} who are not among the annotators"
    who = table.column(annotator) if annotator else _column_of_names(table, known)
    others = [str(name) for name in frame if name != who]
    kept = [table.column(name) for name in wanted] or [
        name
        for name in others
        if name not in skipped and not is_unnamed(name) and not _holds_ids(frame[name])
    ]
    if not kept or who in kept:
        cause = f"The table has no attribute beside the names in {who!r}."
        raise table.error(cause, "Give each attribute a column, or name them with --attribute.")
    frame = frame[frame[[who, *kept]].ne("").any(axis=1)]
    if (nameless := frame.index[frame[who].str.strip() == ""]).size:
        raise table.error(f"{who!r} is blank.", "Say whom the row is about.", nameless[0])
    names = frame[who].tolist()
    rows = [
        (person, name, value)
        for name in kept
        for person, value in dict.fromkeys(zip(names, frame[name].tolist(), strict=True))
    ]
    how = f"{kind}; annotator from {who!r}; attributes: {listing(kept, 30)}"
    if passed := [name for name in others if name not in (*kept, *skipped)]:
        how += f"; passed over: {listing(passed)}"
    return how, names, rows


def _column_of_names(table: Table, known: set[str]) -> str:
    """Take the column that holds the most annotators. A usual name settles a draw."""
    cells = {str(name): set(map(person_key, one.unique())) for name, one in table.frame.items()}
    # Annotators 1 to 5 are also found among ages and scores, so a usual name outranks numbers.
    usual = table.find(*_WHO)
    matches = {
        name: len(held & known)
        for name, held in cells.items()
        if name == usual or not usual or not cells[usual] & known or _has_words(held & known)
    }
    best = [name for name, count in matches.items() if count == max(matches.values())]
    if usual in best:
        return str(usual)
    if len(best) == 1 and matches[best[0]]:
        return best[0]
    raise table.error(
        "It is not clear which column names the annotators.",
        f"Call it 'annotator', or name it with --annotator. The columns are {table.column_list}.",
    )


def _has_words(values: Collection[str]) -> bool:
    return any(as_number(value) is None for value in values)


def _holds_ids(cells: pd.Series) -> bool:
    """Ids, addresses and remarks differ in every row, so they make no cohorts."""
    filled = cells[cells != ""]
    enough = len(filled) >= _FEWEST_TO_TELL_IDS or filled.str.contains("@").any()
    return bool(enough and filled.is_unique and _has_words(filled.tolist()))


def _lewidi_groups(source: TableSource) -> Iterator[Row]:
    """Each item lists its annotators, and under ``other_info`` the group of each."""
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() != ".json":
        return
    items = load_json(Path(source))[0]
    for item in items.values() if isinstance(items, dict) else ():
        about = item.get("other_info") if isinstance(item, dict) else None
        if isinstance(about, dict) and "annotators group" in about:
            names, groups = (
                str(one).split(",") for one in (item.get("annotators"), about["annotators group"])
            )
            for name, group in zip(names, groups, strict=False):
                yield name, "group", str(about.get(group, group))
