"""Puts the text back into a release that holds Reddit ids in its place."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tercet.collection.reddit.restore import restore_texts
from tercet.core.errors import InputError, counted
from tercet.core.files import Files, StrPath
from tercet.core.sources.registry import is_post_id
from tercet.core.toml import read_prose
from tercet.release.layout import SCHEME
from tercet.release.opened import open_release
from tercet.release.staging import staged
from tercet.release.writing import write_splits


@dataclass(frozen=True)
class Restored:
    """The outcome of `restore_text`.

    Attributes:
        missing: the ids of the items that no dump holds, or whose posts were deleted.
    """

    path: Path
    restored: int
    missing: list[str]
    warnings: list[str]


def restore_text(
    release: StrPath,
    dumps: Files,
    out: StrPath,
    *,
    subreddits: Sequence[str] = (),
    workers: int | None = None,
) -> Restored:
    """Write the release's splits, with their text, to a new folder that `train` and `audit` read.

    An item's id is the hash of its text, so a restored text is the one that was labelled. Items
    that are not found are left out. The release itself does not change.

    Args:
        subreddits: where the posts are, if known. It makes the scan faster.
    """
    opened, target = open_release(release), Path(out).resolve()
    rows, origins = opened.rows, opened.record("origins")
    wanted = rows.index[rows["text"].isna()]
    if wanted.empty:
        raise InputError("This release holds all its texts.", "Use it as it is.", path=opened.path)
    if target.is_relative_to(opened.path.resolve()):
        raise InputError("A release never changes.", "Name a folder outside it.", path=out)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError("This is not an empty folder.", "Name a new one with --out.", path=out)
    posts = origins[origins["source_id"].map(is_post_id) & origins["item"].isin(wanted)]
    pairs = zip(posts["source_id"], posts["item"], strict=True)
    texts = restore_texts(dumps, pairs, subreddits=subreddits, workers=workers)
    if not texts:
        raise InputError(
            f"The dumps hold none of the {counted(len(wanted), 'withheld text')}.",
            "Give the dumps that hold the posts in the release's records/origins.parquet. A post "
            "that any of them marks as deleted is not restored.",
        )
    rows = rows.assign(text=rows["text"].astype(object).fillna(texts))
    missing = rows.index[rows["text"].isna()]
    with staged(target.with_name(f".{target.name}.partial"), target) as scratch:
        write_splits(scratch, rows.drop(missing), opened.scheme, read_prose(opened.path / SCHEME))
    warning = (
        f"{counted(len(missing), 'item')} could not be restored, and so scores on this folder are "
        "not on the release's own items. Their posts were deleted, or are in other dumps."
    )
    return Restored(target, len(texts), list(missing), [warning] if len(missing) else [])
