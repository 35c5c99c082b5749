"""Makes a release's folder appear whole, and decides whether one that exists is unchanged."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.toml import parse_toml
from tercet.formats.release import layout
from tercet.formats.release.manifest import PLAIN_FORMAT, Manifest, read_manifest
from tercet.formats.release.reading import altered_files, open_release, read_stored
from tercet.formats.release.tables import parquet_tables
from tercet.release.contents.draft import (
    UNLABELLED,
    Options,
    draft_release,
    labelled_items,
    release_settings,
)
from tercet.release.contents.privacy import public_scheme
from tercet.release.contents.records import read_records
from tercet.release.contents.words import curators_words
from tercet.study.folder import Study
from tercet.study.store import one_command

_PARTIAL = ".release.partial"


def only_release(study: Study) -> AbstractContextManager[None]:
    """Keep other releases of this study out: two at once could give an item two splits."""
    return one_command(study.path / ".release.lock", "releasing this study")


def partial_folder(study: Study) -> Path:
    """Return where a release is built: outside ``releases``, unless that is on another disk."""
    study.releases.mkdir(exist_ok=True)
    same_disk = study.path.stat().st_dev == study.releases.stat().st_dev
    return (study.path if same_disk else study.releases) / _PARTIAL


@contextmanager
def staged(scratch: Path, target: Path) -> Iterator[Path]:
    """Yield the empty folder `scratch`, which becomes `target` if the block ends well."""
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir(parents=True)
        yield scratch
        for path in [*scratch.rglob("*"), scratch]:
            _flush(path)
        scratch.rename(target)  # fails where the target holds anything
        _flush(target.parent)
    except OSError as error:
        raise InputError(
            f"The folder could not be written: {error.strerror or error}.",
            "Check the free space and the permissions, then run the command again.",
            path=target,
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _flush(path: Path) -> None:
    if path.is_dir() and os.name == "nt":  # Windows cannot open a folder
        return
    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


_ITEMS, _SETTINGS = "items or labels", "settings or options"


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


def check_unchanged(study: Study, folder: Path, manifest: Manifest, options: Options) -> None:
    compare = _changed_files if manifest.format >= PLAIN_FORMAT else _changed_records
    changed = set(compare(study, folder, manifest, options))
    # Only the settings that both know count, so that a new option changes no old release.
    settings = release_settings(study, options)
    if all(source.redistributable for source in manifest.sources):
        del settings["reddit_ids"]
    if manifest.seed != study.settings.seed or any(
        settings.get(name, value) != value for name, value in manifest.settings.items()
    ):
        changed.add(_SETTINGS)
    if changed:
        what = "; ".join(sorted(changed)).replace("_", " ")
        raise _refusal(folder, study.releases, f"the study would now give another ({what})")


def _changed_files(
    study: Study, folder: Path, manifest: Manifest, options: Options
) -> Iterator[str]:
    draft = draft_release(study, manifest.version, options)
    tables = parquet_tables(draft.public_rows, draft.records, draft.scheme)
    stored = {name for name in manifest.files if name.startswith(("data/", "records/"))}
    differing = stored ^ set(tables)
    differing |= {n for n in stored - differing if not read_stored(folder, n).equals(tables[n])}
    yield from (_ITEMS if name.startswith("data/") else Path(name).stem for name in differing)
    for name, text in draft.documents.items():
        if name not in manifest.files or (folder / name).read_bytes() != text.encode():
            yield "scheme" if name == layout.SCHEME else "guidelines"
    words = ("name", "description", "notice", "licence", "languages", "curator")
    if any(getattr(manifest, name) != getattr(draft.contents, name) for name in words):
        yield _SETTINGS
    if manifest.left_out != draft.contents.left_out:
        yield _ITEMS


def _changed_records(study: Study, folder: Path, manifest: Manifest, _: Options) -> Iterator[str]:
    """An older format was made by other rules, so compare only what it was made from."""
    release, records = open_release(folder), read_records(study)
    labelled, left_out = labelled_items(records, study.scheme).index, release.record("left_out")
    was_labelled = {*release.rows.index, *left_out["item"][left_out["reason"] != UNLABELLED]}
    unlabelled = len(records.items) - len(labelled)
    if was_labelled != set(labelled) or unlabelled != manifest.left_out.get(UNLABELLED, 0):
        yield _ITEMS
    if _differ(release.record("votes"), records.votes, "annotator", "excluded"):
        yield "votes"
    for name, now in {"rulings": records.rulings, "known_labels": records.known}.items():
        if _differ(release.record(name), now[now["item"].isin(release.rows.index)]):
            yield name
    scheme = public_scheme(study.scheme, study.scheme_text, records.masker)
    if parse_toml(scheme, type(study.scheme), layout.SCHEME) != release.scheme:
        yield "scheme"
    if manifest.process.guidelines != study.guidelines_version:
        yield "guidelines"
    if any(getattr(manifest, name) != now for name, now in curators_words(study, records).items()):
        yield _SETTINGS


def _differ(then: pd.DataFrame, now: pd.DataFrame, *more: str) -> bool:
    columns = ["item", "question", "label", *more]
    before, after = (
        Counter(map(tuple, one[columns].astype(object).fillna("").to_numpy()))
        for one in (then, now)
    )
    return before != after


def _refusal(folder: Path, releases: Path, reason: str) -> InputError:
    highest = layout.list_releases(releases)[-1].name
    return InputError(
        f"Release {folder.name} exists, and {reason}. A release is never overwritten.",
        f"Give a new version, such as {layout.next_version(highest)}.",
    )
