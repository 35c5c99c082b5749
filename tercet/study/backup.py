"""A backup is one SQLite file: the store, with the study's three text files inside it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tercet.core.errors import InputError, StudyError
from tercet.core.files import StrPath, existing_file, replacing
from tercet.core.progress import progress_bar
from tercet.core.toml import read_prose
from tercet.study.folder import (
    GUIDELINES_FILE,
    SCHEME_FILE,
    SETTINGS_FILE,
    STORE_FILE,
    Study,
    lay_out,
)
from tercet.study.store import Store


@progress_bar("Backing up")
def backup_study(study: Study, path: StrPath) -> Path:
    """Write a consistent copy of the study to one file, even while other commands use it.

    The copy holds annotators' names and the key for pseudonyms, so only its owner can read it.
    Reports, releases and runs are not in it. An earlier backup at that path is replaced.
    """
    path = Path(path)
    if path.is_file() and path.stat().st_size and not _files_in(path):
        raise InputError("This file exists and is not a backup.", "Choose another name.", path=path)
    names = (SETTINGS_FILE, SCHEME_FILE, GUIDELINES_FILE)
    files = [(name, read_prose(study.path / name)) for name in names]
    with (
        replacing(path, private=True) as scratch,
        study.store.connection() as source,
        Store(scratch).connection() as copy,
    ):
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")  # so that the copy is a single file
        copy.execute("DROP TABLE IF EXISTS backed_up_files")
        copy.execute("CREATE TABLE backed_up_files (name TEXT, content TEXT)")
        copy.executemany("INSERT INTO backed_up_files VALUES (?, ?)", files)
    return path


def restore_study(backup: StrPath, path: StrPath) -> Study:
    """Make a study in a new folder from a backup."""
    backup, path = existing_file(backup), Path(path)
    files = _files_in(backup)
    if not files:
        raise InputError("This is not a backup.", "Name a file from `tercet backup`.", path=backup)
    Store(backup).check()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise StudyError("This is not an empty folder.", "Restore into a new one.", path=path)
    with replacing(path / STORE_FILE, private=True) as scratch:
        shutil.copyfile(backup, scratch)
        with Store(scratch).writing() as db:
            db.execute("DROP TABLE backed_up_files")
    names = (SETTINGS_FILE, SCHEME_FILE, GUIDELINES_FILE)
    return lay_out(path, {name: files[name] for name in names})


def _files_in(path: Path) -> dict[str, str]:
    """Return the text files inside a backup, and nothing for any other file."""
    if path.name == STORE_FILE and path.with_name(SETTINGS_FILE).exists():
        return {}
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as db:
            return dict(db.execute("SELECT name, content FROM backed_up_files"))
    except sqlite3.Error:
        return {}
