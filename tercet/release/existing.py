"""Decides whether a version that exists is the release that the study would give now."""

from pathlib import Path

import pyarrow.parquet as pq

from tercet.core.errors import InputError
from tercet.release import layout
from tercet.release.checksums import altered_files
from tercet.release.draft import Draft
from tercet.release.manifest import Manifest, read_manifest
from tercet.release.tables import parquet_tables

# The rest of a manifest follows from the tables.
_GIVEN = ("name", "description", "notice", "licence", "languages", "curator", "seed", "settings")


def intact_manifest(folder: Path, releases: Path) -> Manifest:
    """Return the manifest of a version that exists, or refuse a folder that is anything else."""
    if not (folder / layout.MANIFEST).is_file():
        raise InputError(
            "This exists, and is not a release.",
            "Move it away, or choose another version.",
            path=folder,
        )
    if altered := altered_files(folder):
        raise _refusal(folder, releases, f"it is damaged: {altered[0].removesuffix('.')}")
    return read_manifest(folder)


def check_unchanged(folder: Path, releases: Path, manifest: Manifest, draft: Draft) -> None:
    tables = parquet_tables(draft.public_rows, draft.records, draft.scheme)
    stored = {name for name in manifest.files if name.endswith(".parquet")}
    differing = stored ^ set(tables)
    differing |= {n for n in stored - differing if not pq.read_table(folder / n).equals(tables[n])}
    changed = {"items or labels" if n.startswith("data/") else Path(n).stem for n in differing}
    for name, text in draft.documents.items():
        if name not in manifest.files or (folder / name).read_bytes() != text.encode():
            changed.add("scheme" if name == layout.SCHEME else "guidelines")
    if any(getattr(manifest, name) != getattr(draft.contents, name) for name in _GIVEN):
        changed.add("settings or options")
    if manifest.left_out != draft.contents.left_out:
        changed.add("items or labels")
    if changed:
        what = "; ".join(sorted(changed)).replace("_", " ")
        raise _refusal(folder, releases, f"the study would now give another ({what})")


def _refusal(folder: Path, releases: Path, reason: str) -> InputError:
    highest = layout.list_releases(releases)[-1].name
    return InputError(
        f"Release {folder.name} exists, and {reason}. A release is never overwritten.",
        f"Give a new version, such as {layout.next_version(highest)}.",
    )
