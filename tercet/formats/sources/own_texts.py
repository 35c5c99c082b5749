"""A curator's own table of texts, with the columns that say where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from tercet.core.errors import counted, listing
from tercet.core.items import Item, read_fields
from tercet.formats.labelled.texts import Texts, find_text, named_fields, texts_of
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
    """A table, and the item and the origin in each of its rows that has a text.

    Attributes:
        origins: each row's cells by their column's role.
    """

    texts: Texts
    items: list[Item]
    origins: list[dict[str, str]]
    description: str


def own_texts(
    table: Table,
    text: str | None,
    context: Sequence[str],
    details: Sequence[str],
    group: str | None,
) -> OwnTexts:
    """Find the item, origin and group of each row."""
    if not text:
        _refuse_published(table)
    column = find_text(table, text, context)
    texts = texts_of(table, column, context)
    kept, hidden = named_fields(table, "details", details)
    roles = {"text": column}
    for role, names in _OTHER_COLUMNS.items():
        if (found := table.find(*names)) and found != column:
            roles[role] = found
    if found := group_column(table, group, taken=[column, *texts.context_columns]):
        roles["group"] = found
    cells = pd.DataFrame({role: table.frame[name].str.strip() for role, name in roles.items()})
    shown = texts.rows["context"].tolist() if "context" in texts.rows else None
    items, origins = [], []
    for number, values in enumerate(cells.to_numpy().tolist()):
        if values[0]:
            fields = read_fields(shown[number]) if shown else {}
            items.append(Item(values[0], fields, hidden[number] if hidden else {}))
            origins.append(dict(zip(roles, values, strict=True)))
    if not items:
        raise table.error(f"The column {column!r} is blank.", "Name another with --text.")
    _mark_reddit_posts(origins)
    taken = [*roles.values(), *texts.context_columns, *kept]
    unread = [name for name in texts.others if name not in taken]
    sources = {role.replace("_", " "): [name] for role, name in roles.items()}
    sources |= {"context": texts.context_columns, "details": kept}
    facts = [
        counted(len(items), "text"),
        *(f"{role} from {listing(names, 30)}" for role, names in sources.items() if names),
        *([f"passed over {listing(unread, 30)}"] if unread else []),
        *table.notes,
    ]
    return OwnTexts(texts, items, origins, f"{table.path}: {'; '.join(facts)}")


def _refuse_published(table: Table) -> None:
    if is_crows_pairs(table):
        raise table.error(
            "This is CrowS-Pairs.", "Use `tercet collect crows-pairs`, or give --text."
        )
    if (table.find("version") and table.find("data")) or (
        table.find("sentences") and table.find("context")
    ):
        raise table.error(
            "This looks like StereoSet.", "Use `tercet collect stereoset`, or give --text."
        )


def _mark_reddit_posts(rows: list[dict[str, str]]) -> None:
    """Put the rows that name a Reddit post under Reddit's terms, with the post as their id."""
    posts = post_ids([row.get("source_id", "") for row in rows])
    for row in rows:
        address = row.get("permalink", "")
        linked = post_named(address) if "subreddit" in permalink_parts(address) else None
        if linked or row.get("source_id") in posts:
            row["source_id"] = linked or row["source_id"]
            row["licence"] = public_sources()[REDDIT].licence
