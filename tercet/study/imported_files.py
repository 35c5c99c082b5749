"""The files that imports have stored something from.

They are known only so that an old copy cannot undo a correction. No row is kept out because its
file is known.
"""

from collections.abc import Mapping

from tercet.study.folder import Study


def remember_files(study: Study, checksums: Mapping[str, str]) -> None:
    """Remember files, given as a checksum for each name."""
    with study.store.writing() as db:
        db.executemany("INSERT OR IGNORE INTO imported_files VALUES (?, ?)", checksums.items())


def known_files(study: Study, checksums: Mapping[str, str]) -> dict[str, bool | None]:
    """Say of each file whether it was imported as it is. None means that its name is unknown."""
    with study.store.reading() as db:
        known = set(db.execute("SELECT name, checksum FROM imported_files"))
    names = {name for name, _ in known}
    return {
        name: (name, checksum) in known if name in names else None
        for name, checksum in checksums.items()
    }
