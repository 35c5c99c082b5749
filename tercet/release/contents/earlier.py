"""What the releases in ``releases/`` hold, which a study restored from a backup may not know."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.duplicates import related_pairs
from tercet.core.errors import InputError, counted, listing
from tercet.formats.release import layout
from tercet.formats.release.manifest import read_manifest
from tercet.formats.release.reading import open_release, read_record, read_stored
from tercet.formats.release.tables import whole_items
from tercet.study.folder import Study
from tercet.study.records.items import read_whole_items
from tercet.study.records.placement import read_lost_splits


@dataclass(frozen=True)
class Earlier:
    """The releases that can be seen.

    Attributes:
        splits: ``item``, ``split``, and the lowest ``version`` that has it there.
        links: ``item``, ``other`` and ``alike``, as in the store. They tie the released items
            that the study lacks to their corrections, their near duplicates and the items of
            their context.
        lost: the ids in `splits` and `links` that the study lacks.
    """

    splits: pd.DataFrame
    links: pd.DataFrame
    lost: pd.Index


def release_folders(study: Study) -> list[Path]:
    """Look at any depth: copying a folder onto its namesake gives ``releases/releases/``."""
    found = [path.parent for path in study.releases.rglob(layout.MANIFEST)]
    found = [path for path in found if (path / layout.CHECKSUMS).is_file()]
    whole = [path for path in found if not path.name.startswith(".")]
    return sorted(whole, key=lambda path: layout.version_key(read_manifest(path).version))


def _rows(folder: Path, known: pd.Index) -> pd.DataFrame:
    """Read ``item``, ``split`` and ``version``, and the ``whole`` `Item` of those not `known`."""
    manifest, parts = read_manifest(folder), []
    try:
        for split in manifest.splits:
            part = read_stored(folder, layout.split_file(split), ["id"])
            parts.append(part.to_pandas().astype(object).assign(split=split))
        rows = pd.concat(parts, ignore_index=True).rename(columns={"id": "item"})
        whole = {}
        if not rows["item"].isin(known).all():
            opened = open_release(folder)
            lost = opened.rows[~opened.rows.index.isin(known) & opened.rows["text"].notna()]
            whole = dict(zip(lost.index, whole_items(lost, opened.scheme), strict=True))
    except InputError as error:
        raise InputError(
            "This release cannot be read, so its items could end up in other splits.",
            "Restore it from a copy.",
            path=folder,
        ) from error
    return rows.assign(whole=rows["item"].map(whole), version=manifest.version)


def _lost_with_a_backup(study: Study, seen: pd.Index) -> pd.DataFrame:
    """An id alone shows no corrections or near duplicates, so each item must be `seen`."""
    lost = read_lost_splits(study)
    if len(unseen := lost[~lost["item"].isin(seen)]):
        raise InputError(
            f"This study was restored from a backup that lacks {counted(len(unseen), 'item')} of "
            f"the release {listing(unseen['version'].unique())}. Texts like those could end up in "
            "other splits.",
            f"Copy that release into {study.releases}, or `tercet merge` a new backup of the study "
            "that made it.",
        )
    return lost


def read_earlier(study: Study, known: pd.Index) -> Earlier:
    """`known` holds the id of every item of the study, withdrawn ones too."""
    folders = release_folders(study)
    none = pd.DataFrame(columns=["item", "whole", "split", "version"], dtype=object)
    rows = pd.concat([none, *(_rows(folder, known) for folder in folders)])
    rows = pd.concat([rows, _lost_with_a_backup(study, known.union(rows["item"].tolist()))])
    rows = rows.drop_duplicates(["item", "split"], ignore_index=True)
    lost = rows[~rows["item"].isin(known)].drop_duplicates("item").set_index("item")["whole"]
    pairs: list[tuple[str, str, bool]] = []
    if len(lost):
        items = read_whole_items(study) | lost.dropna().to_dict()
        ids = sorted(items)
        related = related_pairs([items[key].whole_text for key in ids]).itertuples(index=False)
        pairs += [(ids[first], ids[second], True) for first, second in related]
        sharing = {item.context_key: key for key, item in lost.dropna().items() if item.context}
        pairs += [(k, sharing[c], False) for k in ids if (c := items[k].context_key) in sharing]
        for folder in folders:
            corrections = read_record(folder, "corrections").itertuples(index=False)
            pairs += [(new, old, False) for new, old in corrections]
    links = pd.DataFrame(pairs, columns=["item", "other", "alike"]).astype({"alike": bool})
    named = pd.Index([*lost.index, *links["item"], *links["other"]], dtype=object)
    return Earlier(rows.drop(columns="whole"), links, named.difference(known))
