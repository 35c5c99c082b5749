"""Finds the files that hold a data set's splits, and gives them one checksum."""

import re
from pathlib import Path

from tercet.core.errors import InputError, listing
from tercet.formats.release.layout import SPLITS

_SPLIT_BY_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson", ".parquet")
_SHARD = re.compile(r"-\d+-of-\d+")


def split_named(name: str) -> str | None:
    """Return the split that a name such as ``dev`` or ``toxicbias_val`` stands for."""
    words = re.findall("[a-z]+", name.lower())
    named = {_SPLIT_BY_WORD[word] for word in words if word in _SPLIT_BY_WORD}
    return named.pop() if len(named) == 1 else None


def table_files(folder: Path) -> list[Path]:
    """List a folder's tables, without hidden files and the lock files of spreadsheets."""
    return sorted(
        path
        for path in folder.glob("*")
        if path.suffix.lower() in _TABLE_SUFFIXES
        and not path.name.startswith((".", "~$"))
        and path.is_file()
    )


def split_files(folder: Path) -> dict[str, list[Path]]:
    """Return the files of each split that a folder, or its ``data`` folder, holds."""
    for place in (folder, folder / "data"):
        files = table_files(place)
        found = {split: [p for p in files if split_named(p.stem) == split] for split in SPLITS}
        for split, paths in found.items():
            if len(paths) > 1 and not all(_SHARD.search(path.stem) for path in paths):
                raise InputError(
                    f"Several files could be the {split} split: {listing(p.name for p in paths)}.",
                    "Keep one of them in this folder.",
                    path=place,
                )
        if any(found.values()):
            return {split: paths for split, paths in found.items() if paths}
    raise InputError(
        "This folder is no release, and has no train, validation or test file.",
        "Name the files train.csv, val.csv and test.csv, or give one file with a split column.",
        path=folder,
    )
