"""A backup is one SQLite file: the store, with the study's three text files inside it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from tercet.core.errors import InputError, StudyError, TercetError
from tercet.core.files import StrPath, existing_file, replacing, write_text
from tercet.core.progress import progress_bar
from tercet.core.scheme import Scheme
from tercet.core.toml import parse_toml, read_prose
from tercet.study.folder import (
    GUIDELINES_FILE,
    OWN_FILES,
    SCHEME_FILE,
    SETTINGS_FILE,
    STORE_FILE,
    Study,
    lay_out,
    open_study,
)
from tercet.study.forgetting import Mentions, copy_forgettings, read_effects
from tercet.study.records.attributes import copy_attribute_erasures
from tercet.study.records.lineage import withdrawn_items
from tercet.study.records.placement import copy_releases, mark_restored
from tercet.study.records.quotations import erase_quotations, withdrawn_texts
from tercet.study.records.revisions import copy_withdrawals
from tercet.study.store import Store

_LIST = ".backups"  # where the study's backups went, one path a line
_ORIGIN = "origin"  # among a backup's files: the study's folder

# What a study never loses. A backup that has more of these is newer, or went another way.
_HISTORY = {
    "items": "SELECT id FROM items",
    "submissions": "SELECT item, annotator, recorded_at FROM submissions",
    "rulings": "SELECT item, recorded_at FROM rulings",
    "labels": "SELECT item, recorded_at FROM known_labels",
    "aliases": "SELECT alias, recorded_at FROM aliases",
    "exclusions": "SELECT annotator, recorded_at FROM exclusions",
    "rounds": "SELECT opened_at FROM rounds WHERE kind != 'imported'",
    "corrections": "SELECT old FROM corrections",
    "splits": "SELECT item, split FROM splits",
    "withdrawals": "SELECT id FROM items WHERE text IS NULL",
}
# Where two copies imported one file, a merge keeps only the earlier one's times.
_SAME_VOTES = (
    "SELECT item, annotator, status, answers, "
    "row_number() OVER (PARTITION BY item, annotator, status, answers) FROM submissions"
)
_ERASED = (
    "SELECT item, length FROM withdrawn_hashes",
    "SELECT stand_in, pseudonym IS NULL FROM forgotten",
    "SELECT annotator, recorded_at FROM attribute_erasures WHERE erased",
)
_MERGING = ".merging.db"
_ID = "SELECT value FROM facts WHERE key = 'id'"


@progress_bar("Backing up")
def backup_study(study: Study, path: StrPath) -> Path:
    """Write a consistent copy of the study to one file, even while other commands use it.

    The copy holds annotators' names and the key for pseudonyms, so only its owner can read it.
    Reports, releases and runs are not in it. It replaces only an earlier backup of this study
    that holds nothing which the study lacks.
    """
    path = Path(path)
    if path.is_file() and path.stat().st_size:
        _refuse_to_replace(study, path)
    files = {name: read_prose(study.path / name) for name in OWN_FILES}
    with replacing(path, private=True) as scratch:
        copy = replace(study, store=Store(scratch))
        with study.store.connection() as source, copy.store.connection() as db:
            source.backup(db)
            db.execute("PRAGMA journal_mode = DELETE")  # so that the copy is a single file
        _put_files(copy, files | {_ORIGIN: str(study.path)})
        erase_quotations(copy, withdrawn_texts(copy))
    if path.resolve() not in (listed := _listed(study)):
        with suppress(InputError):  # a study on a full or read-only disk most needs its backup
            lines = "".join(f"{one}\n" for one in [*listed, path.resolve()])
            write_text(study.path / _LIST, lines, private=True)
    return path


def restore_study(backup: StrPath, path: StrPath) -> Study:
    """Make a study in a new folder from a backup.

    If the study that was backed up is still in its place, what it has withdrawn or forgotten
    stays so, and what it has released stays in its split.
    """
    backup, path = existing_file(backup), Path(path)
    files = _checked_files(backup)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise StudyError("This is not an empty folder.", "Restore into a new one.", path=path)
    origin = _origin(backup)
    with replacing(path / STORE_FILE, private=True) as scratch:
        shutil.copyfile(backup, scratch)
        store = Store.open(scratch)
        with store.writing() as db:
            db.execute("DROP TABLE backed_up_files")
        if origin:
            copy = replace(origin, store=store)
            files = _erase_alike(origin, copy, files)
            copy_releases(origin, copy)
    study = lay_out(path, {name: files[name] for name in OWN_FILES})
    mark_restored(study)
    return study


def _checked_files(backup: Path) -> dict[str, str]:
    if not (files := _files_in(backup)):
        raise InputError("This is not a backup.", "Name a file from `tercet backup`.", path=backup)
    Store(backup).check()
    return files


@contextmanager
def opened_backup(study: Study, backup: StrPath) -> Iterator[Study]:
    """Yield a passing copy of one of this study's backups, in the current format."""
    backup, scratch = existing_file(backup), study.path / _MERGING
    files = _checked_files(backup)
    if not _is_of(study, backup):
        raise InputError(
            "This is the backup of another study.",
            "Only a copy of this study can be merged. Start one with `tercet backup` and `tercet "
            "restore`, or bring in another study's votes with `tercet import`.",
            path=backup,
        )
    scheme = parse_toml(files[SCHEME_FILE], Scheme, backup)
    try:
        _remove_passing_copy(study)
        scratch.touch(mode=0o600)
        shutil.copyfile(backup, scratch)
        store = Store.open(scratch)
        yield replace(study, store=store, scheme=scheme, guidelines=files[GUIDELINES_FILE])
    finally:
        _remove_passing_copy(study)


def _remove_passing_copy(study: Study) -> None:
    """A killed merge leaves it, with texts and names that may have to be erased."""
    for path in study.path.glob(f"{_MERGING}*"):
        path.unlink()


def _erase_alike(study: Study, copy: Study, files: dict[str, str]) -> dict[str, str]:
    """Erase from a copy all that the study has erased, and return its files without that."""
    copy_withdrawals(study, copy)
    mentions, withdrawn = Mentions(copy_forgettings(study, copy), study), withdrawn_texts(study)
    if copy_attribute_erasures(study, copy) or withdrawn_items(study) or read_effects(study):
        copy.store.scrub()
    own = {name: withdrawn.blank(mentions.from_own_file(name, files[name])) for name in OWN_FILES}
    return files | own


def erase_from_backups(study: Study) -> tuple[list[Path], list[str]]:
    """Erase withdrawn texts, people and attributes from the backups that this study made.

    Returns:
        The backups that changed, and the faults that kept it from others.
    """
    changed, faults = [], []
    _remove_passing_copy(study)
    for path in _listed(study):
        files = _files_in(path)
        if not files or not _is_of(study, path):
            continue
        if (origin := _origin(path)) and origin.path != study.path:
            continue  # this folder is a copy of the study, and the backup is the original's
        # A backup of an earlier format may lack a table, and is then brought up to date.
        with (
            suppress(sqlite3.OperationalError),
            _opened(path) as theirs,
            study.store.reading() as ours,
        ):
            if all(set(theirs.execute(query)) == set(ours.execute(query)) for query in _ERASED):
                continue
        try:
            with replacing(path, private=True) as scratch:
                shutil.copyfile(path, scratch)
                copy = replace(study, store=Store.open(scratch))
                _put_files(copy, _erase_alike(study, copy, files))
            changed.append(path)
        except TercetError as error:
            faults.append(f"It is still in the backup {path}. {error.cause} {error.mend}")
    return changed, faults


def _put_files(copy: Study, files: dict[str, str]) -> None:
    withdrawn = withdrawn_texts(copy)
    rows = [(n, withdrawn.blank(text) if n in OWN_FILES else text) for n, text in files.items()]
    with copy.store.writing() as db:
        db.execute("DROP TABLE IF EXISTS backed_up_files")
        db.execute("CREATE TABLE backed_up_files (name TEXT, content TEXT)")
        db.executemany("INSERT INTO backed_up_files VALUES (?, ?)", rows)


def _refuse_to_replace(study: Study, path: Path) -> None:
    mend = "Choose another name."
    if not _files_in(path):
        raise InputError("This file exists and is not a backup.", mend, path=path)
    if not _is_of(study, path):
        raise InputError("This is the backup of another study.", mend, path=path)
    with _opened(path) as backup, study.store.connection() as db:

        def lacks(query: str) -> bool:
            return bool(set(backup.execute(query)).difference(db.execute(query)))

        lacking = [name for name, query in _HISTORY.items() if lacks(query)]
        if "submissions" in lacking and not lacks(_SAME_VOTES):
            lacking.remove("submissions")
    if lacking:
        raise InputError(
            f"This backup holds {' and '.join(lacking)} that the study lacks. It is newer than "
            "the study, or comes from another copy of it.",
            mend,
            path=path,
        )


def _listed(study: Study) -> list[Path]:
    path = study.path / _LIST
    return list(map(Path, read_prose(path).splitlines())) if path.is_file() else []


def _origin(backup: Path) -> Study | None:
    """Open the study that made a backup, if it is still there and whole."""
    with suppress(TercetError, KeyError, OSError):
        study = open_study(_files_in(backup)[_ORIGIN])
        return study if _is_of(study, backup) else None
    return None


def _is_of(study: Study, backup: Path) -> bool:
    with _opened(backup) as theirs, study.store.reading() as ours:
        return bool(theirs.execute(_ID).fetchone() == ours.execute(_ID).fetchone())


def _opened(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True))


def _files_in(path: Path) -> dict[str, str]:
    """Return the text files inside a backup, and nothing for any other file."""
    if path.name == STORE_FILE and path.with_name(SETTINGS_FILE).exists():
        return {}
    try:
        with _opened(path) as db:
            return dict(db.execute("SELECT name, content FROM backed_up_files"))
    except sqlite3.Error:
        return {}
