"""Versions, and the names of the files in a release."""

import re
from pathlib import Path

from tercet.core.errors import InputError

MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
CARD = "README.md"
# On the Hub the card may have later scores, so the one that the checksums cover stands beside it.
RELEASED_CARD = "README.released.md"
CHANGES = "CHANGES.md"
SCHEME = "scheme.toml"
GUIDELINES = "guidelines.md"
REPORT = "agreement.html"
CROISSANT = "croissant.json"
SECTION_MARKDOWN = "paper/data.md"
SECTION_LATEX = "paper/data.tex"

_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_PART = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_VERSION = re.compile(rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_PART}(?:\.{_PART})*))?")
_LONGEST_VERSION = 64
_SCORES_SUFFIX = "_scores"  # no version holds an underscore

VersionKey = tuple[int, int, int, bool, list[tuple[bool, int, str]]]


def split_file(split: str) -> str:
    return f"data/{split}.parquet"


def earlier_guidelines_file(version: str) -> str:
    return f"guidelines/{version}.md"


def json_lines_file(split: str) -> str:
    return f"jsonl/{split}.jsonl"


def record_file(name: str) -> str:
    return f"records/{name}.parquet"


def scores_folder(release: Path) -> Path:
    """Return the folder, beside a release, that holds the scores of later runs."""
    release = release.resolve()
    return release.with_name(release.name + _SCORES_SUFFIX)


def is_version(name: str) -> bool:
    return len(name) <= _LONGEST_VERSION and bool(_VERSION.fullmatch(name))


def version_key(version: str) -> VersionKey:
    """Return a key that sorts semantic versions, or refuse a name that is not one."""
    match = _VERSION.fullmatch(version)
    if match is None or not is_version(version):
        raise InputError(
            f"{version!r} is not a semantic version.",
            "Write three numbers, as in 1.0.0, or a pre-release such as 1.0.0-rc.1.",
        )
    parts = match[4].split(".") if match[4] else []
    early = [(False, int(part), "") if part.isdigit() else (True, 0, part) for part in parts]
    return int(match[1]), int(match[2]), int(match[3]), not parts, early


def next_version(version: str) -> str:
    major, minor, patch, final, _ = version_key(version)
    return f"{major}.{minor + 1}.0" if final else f"{major}.{minor}.{patch}"


def comes_next(last: str, version: str) -> bool:
    """Say whether `version` follows `last` with no number skipped."""
    major, minor, patch = version_key(last)[:3]
    steps = [(major, minor, patch + 1), (major, minor + 1, 0), (major + 1, 0, 0)]
    return version_key(version)[:3] in [(major, minor, patch), *steps]


def list_releases(folder: Path) -> list[Path]:
    """Return the releases in a study's ``releases`` folder, lowest version first."""
    found = [path.parent for path in folder.glob(f"*/{MANIFEST}")]
    named = [path for path in found if is_version(path.name)]
    return sorted(named, key=lambda path: version_key(path.name))
