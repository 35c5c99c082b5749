"""A study's ``.gitignore``, which admits only the files that are safe in a repository."""

import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from tercet.core.errors import InputError
from tercet.core.files import replacing

_HEADING = "# Tercet: git takes only what is admitted here."
_ADVICE = """\
# The rest may hold secrets, annotators' names, or texts that have to be withdrawn.
# To admit a file or folder of your own, add a line such as !/analysis below.
"""
_NEVER = ("*.db", "*.db-*", "praw.ini", ".env")  # in any folder
_TERCETS = ("checkpoints", "releases", "reports", "rounds", "runs", "studio", ".release.*")
_DATA = ("*.csv", "*.tsv", "*.txt", "*.json", "*.jsonl", "*.parquet", "*.xlsx", "*.zst")


def keep_out_of_git(folder: Path, admitted: Sequence[str]) -> None:
    """Put the rules at the top of the file, once. The curator's own lines follow, and so win."""
    path = folder / ".gitignore"
    with suppress(OSError, InputError):  # a study that cannot be written can still be read
        theirs = path.read_bytes() if path.exists() else b""
        if _HEADING.encode() in theirs:
            return
        is_new = not any((folder / name).exists() for name in ("study.db", "study.toml"))
        names = dict.fromkeys([".gitignore", *admitted, *_in_repository(folder, is_new=is_new)])
        lines = ["/*", *("!/" + re.sub(r"([][*?\\ ])", r"\\\1", name) for name in names), *_NEVER]
        ours = f"{_HEADING}\n{_ADVICE}" + "".join(f"{line}\n" for line in lines)
        with replacing(path) as scratch:
            scratch.write_bytes(ours.encode() + (b"\n" + theirs if theirs else b""))


def _in_repository(folder: Path, *, is_new: bool) -> list[str]:
    """Return the curator's own files and folders, where the study is in their repository.

    These are what git tracks, and for a new study what was there before it, apart from data.
    """
    names = _listed_by_git(folder, "--cached")
    if is_new:
        waiting = _listed_by_git(folder, "--others", "--exclude-standard", "--directory")
        names |= {name for name in waiting if not any(fnmatch(name, data) for data in _DATA)}
    return sorted(n for n in names if not any(fnmatch(n, one) for one in (*_TERCETS, *_NEVER)))


def _listed_by_git(folder: Path, *options: str) -> set[str]:
    if not any((place / ".git").exists() for place in (folder, *folder.resolve().parents)):
        return set()
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", *options]
    try:
        listed = subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout
    except FileNotFoundError:  # git is not installed
        return set()
    return {path.split("/")[0] for path in listed.decode(errors="replace").split("\0")} - {"", "."}
