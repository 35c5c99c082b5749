"""The record of what came in: collections with their filters, and imported files.

They are known only so that an old copy cannot undo a correction. No row is kept out because its
file is known.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass

from tercet.core.text import digest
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
    """Record a collection, unless its source is on record and it brought no new item."""
    source, filters, read, dropped, kept = astuple(collection)
    with study.store.writing() as db:
        query = "SELECT 1 FROM collections WHERE source = ?"
        if new_items or not db.execute(query, (source,)).fetchone():
            db.execute(
                "INSERT INTO collections (source, filters, read, dropped, kept, recorded_at) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (source, json.dumps(filters), read, json.dumps(dropped), kept, now()),
            )


def read_collections(study: Study) -> list[Collection]:
    """Return the collections in the order in which they were made."""
    query = "SELECT source, filters, read, dropped, kept FROM collections ORDER BY id"
    with study.store.reading() as db:
        return [
            Collection(source, json.loads(filters), read, json.loads(dropped), kept)
            for source, filters, read, dropped, kept in db.execute(query)
        ]


def remember_deletions(study: Study, packed: Iterable[str]) -> None:
    """Keep packed lists of the posts that dumps marked as deleted."""
    with study.store.writing() as db:
        rows = ((digest(one), one) for one in packed)
        db.executemany("INSERT OR IGNORE INTO deleted_posts VALUES (?, ?)", rows)


def read_deletions(study: Study) -> list[str]:
    return list(study.store.frame("SELECT packed FROM deleted_posts")["packed"])


def read_barred(study: Study) -> dict[str, list[str]]:
    """Return the hashes of withdrawn posts and texts, each with the items that it stood for."""
    barred: dict[str, list[str]] = {}
    with study.store.reading() as db:
        for key, item in db.execute("SELECT hash, item FROM barred ORDER BY hash, item"):
            barred.setdefault(key, []).append(item)
    return barred


def bar(study: Study, hashes: Iterable[tuple[str, str]]) -> None:
    """Remember hashes, each with a withdrawn item, so that no collection brings it back."""
    with study.store.writing() as db:
        db.executemany("INSERT OR IGNORE INTO barred VALUES (?, ?)", hashes)


def remember_files(study: Study, checksums: Mapping[str, str]) -> None:
    """Remember files, given as a checksum for each name."""
    with study.store.writing() as db:
        db.executemany("INSERT OR IGNORE INTO imported_files VALUES (?, ?)", checksums.items())


def known_files(study: Study, checksums: Mapping[str, str]) -> dict[str, bool | None]:
    """Say of each file whether it was imported as it is.

    None means that it may have been: format 1 took a file of that name, and kept no checksum.
    """
    with study.store.reading() as db:
        known = set(db.execute("SELECT name, checksum FROM imported_files"))
        unsure = {name for (name,) in db.execute("SELECT DISTINCT file FROM submissions")}
    unsure -= {name for name, _ in known}
    return {
        name: None if name in unsure else (name, checksum) in known
        for name, checksum in checksums.items()
    }
