"""Tables with one row per item, whose rows hold a list of votes."""

from dataclasses import replace
from typing import Any

import orjson
import pandas as pd

from tercet.formats.tables import Table
from tercet.formats.tables.cells import cell_text
from tercet.formats.votes import column_names as names
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.plain import long_table

_LISTS = ("annotations", "annotators", "votes", "judgments", "judgements", "ratings", "labels")
_PEOPLE = ("annotators", "annotator_ids", "workers", "worker_ids", "raters", "rater_ids")


def read(table: Table, request: Request) -> FileVotes | None:
    """Read a list of objects, labels by annotator, or lists of annotators and of labels."""
    if request.columns.annotators or request.columns.counts:
        return None
    found = {table.find(name) for name in (*_LISTS, *_PEOPLE, "answers", "responses")}
    lists = {
        c: cells for c in table.frame.columns if c in found and (cells := _parsed(table.frame[c]))
    }
    for column, cells in lists.items():
        sample = next(cell for cell in cells if cell)
        if isinstance(sample, dict) or isinstance(sample[0], dict):
            votes = [_objects(cell) for cell in cells]
            return _read_votes(table, request, [column], votes)
    people = table.find(*_PEOPLE)
    labels = next((column for column in lists if column != people), None)
    if people is None or people not in lists or labels is None:
        return None
    for row, who, what in zip(table.frame.index, lists[people], lists[labels], strict=True):
        if len(who) != len(what):
            cause = f"The row has {len(who)} annotators and {len(what)} labels."
            raise table.error(cause, "Give one label for each annotator.", row)
    votes = [
        [{"annotator": name, "label": label} for name, label in zip(who, what, strict=True)]
        for who, what in zip(lists[people], lists[labels], strict=True)
    ]
    return _read_votes(table, request, [people, labels], votes)


def _parsed(cells: pd.Series) -> list[Any] | None:
    if not cells.str.startswith(("[", "{")).any():
        return None
    try:
        parsed = [orjson.loads(cell or "[]") for cell in cells]
    except orjson.JSONDecodeError:
        return None
    return parsed if any(parsed) and all(isinstance(one, list | dict) for one in parsed) else None


def _objects(cell: Any) -> list[dict[str, Any]]:
    if isinstance(cell, list):
        return [vote if isinstance(vote, dict) else {"label": vote} for vote in cell]
    sizes = {len(value) if isinstance(value, list) else -1 for value in cell.values()}
    if len(sizes) == 1 and -1 not in sizes and any(map(names.is_answer, cell)):
        # The Hub holds a list of objects as one object of lists.
        return [dict(zip(cell, row, strict=True)) for row in zip(*cell.values(), strict=True)]
    return [
        {"annotator": name, **(vote if isinstance(vote, dict) else {"label": vote})}
        for name, vote in cell.items()
    ]


def _read_votes(
    table: Table, request: Request, columns: list[str], votes: list[list[dict[str, Any]]]
) -> FileVotes | None:
    rows = table.frame.index.repeat([len(own) for own in votes])
    cells = [
        {key: cell_text(value) for key, value in vote.items()} for own in votes for vote in own
    ]
    inner = pd.DataFrame(cells, index=rows, dtype=object).fillna("")
    # The row's own label is gold, and its id is the item's.
    inner = inner.rename(columns={"id": "vote_id"})
    outer = table.frame.drop(columns=[*columns, *table.frame.columns.intersection(inner.columns)])
    frame = outer.loc[rows].assign(**{str(name): inner[name].to_numpy() for name in inner})
    notes = [*table.notes, f"the votes are listed under {columns[-1]!r}"]
    return long_table.read(replace(table, frame=frame, notes=notes), request)
