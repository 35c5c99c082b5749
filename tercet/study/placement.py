"""The records behind a release's splits: what joins items, and where each has been placed."""

from collections.abc import Mapping

import pandas as pd

from tercet.study.folder import Study

_KEYS = """
SELECT id AS item, 'k' || loose_hash AS key FROM items
UNION ALL SELECT item, 'g' || group_key FROM origins WHERE group_key != ''
"""
_LINKS = "SELECT item, other, alike FROM links UNION ALL SELECT old, new, 0 FROM corrections"


def read_keys(study: Study) -> pd.DataFrame:
    """Return ``item`` and ``key``. Items with a key in common are in one group.

    Every item is there, the withdrawn ones too: they were in earlier releases.
    """
    return study.store.frame(_KEYS)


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


def remember_released(study: Study, splits: Mapping[str, str], version: str) -> None:
    """Remember the splits of a release, so that no later import or release moves an item."""
    with study.store.writing() as db:
        db.executemany(
            "INSERT INTO splits VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET "
            "given_by = 'imported, ' || excluded.given_by WHERE given_by = 'imported'",
            ((item, split, version) for item, split in splits.items()),
        )
