"""The record of each collection: its source, its filters, and what they dropped."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from tercet.study.folder import Study
from tercet.study.store import now


@dataclass(frozen=True)
class Collection:
    """What one collection took from one source. All of it may stand in a public card.

    Attributes:
        filters: the settings that chose the texts, in plain words, such as ``{"subreddits":
            "Jokes"}``. Never a path or a text.
        read: the texts that were read, or for Reddit the posts.
        dropped: how many were dropped for each reason, in the order of the filters. A post can
            give several texts, so for Reddit these do not add up to `read` less `kept`.
        kept: the items that it gave, whether or not another source gave them too.
    """

    source: str
    filters: Mapping[str, str]
    read: int
    dropped: Mapping[str, int]
    kept: int


def add_collection(study: Study, collection: Collection, *, new_items: int) -> None:
    """Record a collection, unless it repeats an earlier one and brought no new item."""
    asked = (collection.source, json.dumps(dict(collection.filters)), collection.read)
    with study.store.writing() as db:
        query = "SELECT 1 FROM collections WHERE source = ? AND filters = ? AND read = ?"
        if new_items or not db.execute(query, asked).fetchone():
            db.execute(
                "INSERT INTO collections (source, filters, read, dropped, kept, recorded_at) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (*asked, json.dumps(dict(collection.dropped)), collection.kept, now()),
            )


def read_collections(study: Study) -> list[Collection]:
    """Return the collections in the order in which they were made."""
    query = "SELECT source, filters, read, dropped, kept FROM collections ORDER BY id"
    with study.store.reading() as db:
        return [
            Collection(source, json.loads(filters), read, json.loads(dropped), kept)
            for source, filters, read, dropped, kept in db.execute(query)
        ]
