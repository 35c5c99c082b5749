"""What joins items into groups, and the split in which each has been placed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from tercet.core.kinds import Kind
from tercet.core.text import digest, label_key
from tercet.study.folder import Study

# A study of format 1 has these values only in its origins, as the source's name and the hash.
_ONLY_IN_ORIGINS = """
SELECT DISTINCT group_key FROM origins
WHERE group_key != '' AND item NOT IN (SELECT item FROM group_values)
"""


def value_hash(value: str) -> str:
    """Return what is stored of a value, which may be a user's name or a text. It never changes."""
    return digest(label_key(value))


def add_group_values(study: Study, values: Iterable[tuple[str | None, str]]) -> None:
    """Put each item in the group of its value. Blank values and missing items are passed over."""
    rows = {(item, value_hash(value)) for item, value in values if item and value.strip()}
    if not rows:
        return
    with study.store.writing() as db:
        earlier_keys = defaultdict(list)
        for (key,) in db.execute(_ONLY_IN_ORIGINS):
            earlier_keys[key.rpartition(":")[2]].append(key)
        rows |= {(item, key) for item, hashed in rows for key in earlier_keys.get(hashed, ())}
        db.executemany("INSERT OR IGNORE INTO group_values VALUES (?, ?)", sorted(rows))


def items_with_values(study: Study, values: Iterable[str]) -> set[str]:
    """Return the items that have any of these values."""
    hashes = set(map(value_hash, values))
    with study.store.reading() as db:
        rows = db.execute("SELECT item, hash FROM group_values")
        return {item for item, hashed in rows if hashed in hashes}


_KEYS = """
SELECT id AS item, 'k' || loose_hash AS key FROM items
UNION ALL SELECT item, 'g' || group_key FROM origins WHERE group_key != ''
UNION ALL SELECT item, 'g' || hash FROM group_values
"""
_LINKS = "SELECT item, other, alike FROM links UNION ALL SELECT old, new, 0 FROM corrections"


def read_keys(study: Study) -> pd.DataFrame:
    """Return ``item`` and ``key``. Items with a key in common are in one group.

    Every item is there, the withdrawn ones too: they were in earlier releases.
    """
    keys = study.store.frame(_KEYS)
    erased = study.store.frame("SELECT item, hash AS key FROM erased_groups")
    if erased.empty:
        return keys
    grouped = keys["key"].str.startswith("g")
    keys.loc[grouped, "key"] = [digest(key, 32) for key in keys["key"][grouped]]
    return pd.concat([keys, erased], ignore_index=True)


def keep_groups(study: Study, ids: Iterable[str]) -> None:
    """Keep hashes of these items' group keys, before their origins are erased.

    A later item of the same pair or thread must still go to the split that they were in.
    """
    query = "SELECT item, 'g' || group_key FROM origins WHERE item = ? AND group_key != ''"
    with study.store.writing() as db:
        kept = [(item, digest(key, 32)) for one in ids for item, key in db.execute(query, (one,))]
        db.executemany("INSERT OR IGNORE INTO erased_groups VALUES (?, ?)", kept)


def read_templates(study: Study) -> list[str]:
    """Return an item of each chain of near duplicates that a release has divided."""
    return list(study.store.frame("SELECT item FROM templates ORDER BY item")["item"])


def read_links(study: Study) -> pd.DataFrame:
    """Return the pairs ``item`` and ``other`` that are in one group, and whether as ``alike``."""
    return study.store.frame(_LINKS).astype({"alike": bool})


def read_corrections(study: Study) -> pd.DataFrame:
    """Return the ids ``old`` and ``new`` of every corrected text."""
    return study.store.frame("SELECT old, new FROM corrections ORDER BY old")


def read_placements(study: Study) -> pd.DataFrame:
    """Return ``item`` and ``split``, and whether it was ``imported`` or ``released`` there."""
    query = (
        "SELECT item, split, given_by LIKE 'imported%' AS imported, "
        "given_by != 'imported' AS released FROM splits"
    )
    return study.store.frame(query).astype({"imported": bool, "released": bool})


def remember_released(
    study: Study, splits: Mapping[str, str], version: str, templates: Iterable[str] = ()
) -> None:
    """Remember the splits of a release, so that no later import or release moves an item.

    Items that the study does not have are passed over.
    """
    with study.store.writing() as db:
        db.executemany("INSERT OR IGNORE INTO templates VALUES (?)", zip(templates))
        db.executemany(
            "INSERT INTO splits SELECT id, ?, ? FROM items WHERE id = ? ON CONFLICT DO UPDATE SET "
            "given_by = 'imported, ' || excluded.given_by WHERE given_by = 'imported'",
            ((split, version, item) for item, split in splits.items()),
        )


# For each question and rule: its kind, and its labels in the order of their numbers.
Numbering = Mapping[str, tuple[Kind, list[str]]]


class Version(NamedTuple):
    """What a study remembers of a release. An earlier Tercet kept less of it, or nothing."""

    labels_digest: str = ""
    rows_digest: str = ""
    labels: Numbering = {}


def remember_version(study: Study, name: str, version: Version) -> None:
    """Remember that the study made this release, which also ends the doubt after a restore."""
    row = (name, *version[:2], json.dumps(version.labels))
    with study.store.writing() as db:
        db.execute("INSERT OR REPLACE INTO releases VALUES (?, ?, ?, ?)", row)
        db.execute("DELETE FROM facts WHERE key = 'restored'")


def read_versions(study: Study) -> dict[str, Version]:
    with study.store.reading() as db:
        givers = study.store.frame("SELECT DISTINCT given_by FROM splits")["given_by"]
        made = {
            name: Version(labels, rows, {q: tuple(one) for q, one in json.loads(numbers).items()})
            for name, labels, rows, numbers in db.execute("SELECT * FROM releases")
        }
    return {one.removeprefix("imported, "): Version() for one in givers if one != "imported"} | made


def copy_releases(source: Study, target: Study) -> None:
    """Tell an earlier copy of a study which versions were released, and each item's split."""
    released = (
        "SELECT item, split, replace(given_by, 'imported, ', '') FROM splits "
        "WHERE given_by != 'imported' UNION SELECT * FROM lost_splits"
    )
    by_version: dict[str, dict[str, str]] = defaultdict(dict)
    with source.store.reading() as theirs, target.store.writing() as db:
        versions = theirs.execute("SELECT * FROM releases")
        db.executemany("INSERT OR IGNORE INTO releases VALUES (?, ?, ?, ?)", versions)
        held = {key for (key,) in db.execute("SELECT id FROM items")}
        for item, split, version in theirs.execute(released):
            if item in held:
                by_version[version][item] = split
            else:
                row = (item, split, version)
                db.execute("INSERT OR IGNORE INTO lost_splits VALUES (?, ?, ?)", row)
        templates = held.intersection(read_templates(source))
        for version, splits in by_version.items():
            remember_released(target, splits, version, templates)


def read_lost_splits(study: Study) -> pd.DataFrame:
    """Return ``item``, ``split`` and ``version`` of released items that a backup lacked."""
    return study.store.frame("SELECT * FROM lost_splits")


def mark_restored(study: Study) -> None:
    """Note that the study came from a backup, and so may not know of its latest releases."""
    with study.store.writing() as db:
        db.execute("INSERT OR IGNORE INTO facts VALUES ('restored', 'true')")


def is_restored(study: Study) -> bool:
    return not study.store.frame("SELECT 1 FROM facts WHERE key = 'restored'").empty


# An item that was ever given for evaluation must never be trained on.
SPLITS_BY_PRECEDENCE = ("test", "validation", "train")


def remember_splits(study: Study, splits: Mapping[str, str], given_by: str) -> None:
    """Remember each item's split, and who gave it: ``imported``, or a release's version."""
    with study.store.writing() as db:
        db.executemany(
            "INSERT OR IGNORE INTO splits VALUES (?, ?, ?)",
            ((item, split, given_by) for item, split in sorted(splits.items())),
        )


def read_splits(study: Study, *, released_only: bool = False) -> dict[str, str]:
    """Return each item's remembered split. An item imported in two is in the evaluation one."""
    query = "SELECT item, split FROM splits WHERE split = ?"
    query += " AND given_by != 'imported'" if released_only else ""
    with study.store.reading() as db:
        return {
            item: name
            for split in reversed(SPLITS_BY_PRECEDENCE)
            for item, name in db.execute(query, (split,))
        }
