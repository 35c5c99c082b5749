"""The records behind a release's splits: what joins items, and where each has been placed."""

from collections.abc import Iterable, Mapping

import pandas as pd

from tercet.core.text import digest
from tercet.study.folder import Study
from tercet.study.memory import read_checkpoint, save_checkpoint

_ERASED_GROUPS, _TEMPLATES = "placement/erased-groups", "placement/templates"
_VERSIONS, _RESTORED = "placement/versions", "placement/restored"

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
    erased = read_checkpoint(study, _ERASED_GROUPS)
    if not erased:
        return keys
    grouped = keys["key"].str.startswith("g")
    keys.loc[grouped, "key"] = [digest(key, 32) for key in keys["key"][grouped]]
    return pd.concat([keys, pd.DataFrame(erased, columns=keys.columns)], ignore_index=True)


def keep_groups(study: Study, ids: Iterable[str]) -> None:
    """Keep hashes of these items' group keys, before their origins are erased.

    A later item of the same pair or thread must still go to the split that they were in.
    """
    query = "SELECT item, 'g' || group_key FROM origins WHERE item = ? AND group_key != ''"
    with study.store.writing() as db:
        kept = {tuple(row) for row in read_checkpoint(study, _ERASED_GROUPS) or ()}
        kept |= {(item, digest(key, 32)) for one in ids for item, key in db.execute(query, (one,))}
        save_checkpoint(study, _ERASED_GROUPS, sorted(kept) or None)


def read_templates(study: Study) -> list[str]:
    """Return an item of each chain of near duplicates that a release has divided."""
    return list(read_checkpoint(study, _TEMPLATES) or ())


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
        save_checkpoint(study, _TEMPLATES, sorted({*read_templates(study), *templates}) or None)
        db.executemany(
            "INSERT INTO splits SELECT id, ?, ? FROM items WHERE id = ? ON CONFLICT DO UPDATE SET "
            "given_by = 'imported, ' || excluded.given_by WHERE given_by = 'imported'",
            ((split, version, item) for item, split in splits.items()),
        )


def remember_version(study: Study, version: str, labels_digest: str) -> None:
    """Remember that the study made this release, which also ends the doubt after a restore."""
    with study.store.writing():
        made = read_checkpoint(study, _VERSIONS) or {}
        save_checkpoint(study, _VERSIONS, made | {version: labels_digest})
        save_checkpoint(study, _RESTORED, None)


def read_versions(study: Study) -> dict[str, str]:
    """Map each version that the study remembers to a digest of its labels, or to nothing."""
    with study.store.reading():
        givers = study.store.frame("SELECT DISTINCT given_by FROM splits")["given_by"]
        made: dict[str, str] = read_checkpoint(study, _VERSIONS) or {}
    return {one.removeprefix("imported, "): "" for one in givers if one != "imported"} | made


def mark_restored(study: Study) -> None:
    """Note that the study came from a backup, and so may not know of its latest releases."""
    save_checkpoint(study, _RESTORED, True)


def is_restored(study: Study) -> bool:
    return bool(read_checkpoint(study, _RESTORED))
