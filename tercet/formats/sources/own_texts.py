"""A curator's own table of texts, with the columns that say where each came from."""

from dataclasses import dataclass

import pandas as pd

from tercet.core.errors import counted
from tercet.formats.sources.crows_pairs import is_crows_pairs
from tercet.formats.sources.registry import (
    REDDIT,
    permalink_parts,
    post_ids,
    post_named,
    public_sources,
)
from tercet.formats.tables import Table
from tercet.formats.tables.groups import group_column

_OTHER_COLUMNS = {
    "source_id": ("id", "source_id", "item_id", "sentence_id"),
    "target": ("target",),
    "bias_type": ("bias_type",),
    "licence": ("licence", "license"),
    "subreddit": ("subreddit",),
    "permalink": ("permalink", "full_link"),
}


@dataclass(frozen=True)
class OwnTexts:
    """A table, and its rows that have a text, with each cell under its column's role."""

    table: Table
    rows: list[dict[str, str]]
    description: str


def own_texts(table: Table, text: str | None, group: str | None) -> OwnTexts:
    """Find the text, origin and group of each row."""
    columns = _columns(table, text, group)
    cells = pd.DataFrame({role: table.frame[name].str.strip() for role, name in columns.items()})
    cells = cells[cells["text"] != ""]
    if cells.empty:
        raise table.error(f"The column {columns['text']!r} is blank.", "Name another with --text.")
    rows = [dict(zip(columns, values, strict=True)) for values in cells.to_numpy().tolist()]
    _mark_reddit_posts(rows)
    used = [f"{role.replace('_', ' ')} from {column!r}" for role, column in columns.items()]
    facts = [counted(len(rows), "text"), *used, *table.notes]
    return OwnTexts(table, rows, f"{table.path}: {'; '.join(facts)}")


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


def _mark_reddit_posts(rows: list[dict[str, str]]) -> None:
    """Put the rows that name a Reddit post under Reddit's terms, with the post as their id."""
    posts = post_ids([row.get("source_id", "") for row in rows])
    for row in rows:
        address = row.get("permalink", "")
        linked = post_named(address) if "subreddit" in permalink_parts(address) else None
        if linked or row.get("source_id") in posts:
            row["source_id"] = linked or row["source_id"]
            row["licence"] = public_sources()[REDDIT].licence
