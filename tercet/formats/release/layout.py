"""Versions, the names of the files in a release, and their checksums."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from semver import Version

from tercet.core.errors import InputError

SPLITS = ("train", "validation", "test")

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
RUN_PREDICTIONS = "predictions.parquet"  # in a saved run's folder
BASELINE_PREDICTIONS = "baseline/predictions.parquet"

WITHDRAWN = "withdrawn"  # among the reasons for which a once released item is left out

_LONGEST_VERSION = 64
_SCORES_SUFFIX = "_scores"  # no version holds an underscore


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
    """Build metadata, as in ``1.0.0+a``, is refused: two such versions would sort as one."""
    return len(name) <= _LONGEST_VERSION and "+" not in name and Version.is_valid(name)


def version_key(version: str) -> Version:
    """Return a key that sorts semantic versions, or refuse a name that is not one."""
    if not is_version(version):
        raise InputError(
            f"{version!r} is not a semantic version.",
            "Write three numbers, as in 1.0.0, or a pre-release such as 1.0.0-rc.1.",
        )
    return Version.parse(version)


def next_version(version: str) -> str:
    parsed = version_key(version)
    return str(parsed.finalize_version() if parsed.prerelease else parsed.bump_minor())


def comes_next(last: str, version: str) -> bool:
    """Say whether `version` follows `last` with no number skipped."""
    before = version_key(last).finalize_version()
    steps = (before, before.bump_patch(), before.bump_minor(), before.bump_major())
    return version_key(version).finalize_version() in steps


def is_release(path: Path) -> bool:
    """Say whether a folder has a release's splits. What `restore-text` writes has them too."""
    return (path / SCHEME).is_file() and any((path / "data").glob("*.parquet"))


def release_around(path: Path) -> Path | None:
    """Return the release of which this is a table, or a folder of tables."""
    folder = path.resolve() if path.is_dir() else path.absolute().parent.resolve()
    is_own = folder.name in ("data", "jsonl", "records") and is_release(folder.parent)
    return folder.parent if is_own else None


def list_releases(folder: Path) -> list[Path]:
    """Return the releases in a study's ``releases`` folder, lowest version first."""
    found = [path.parent for path in folder.glob(f"*/{MANIFEST}")]
    named = [path for path in found if is_version(path.name)]
    return sorted(named, key=lambda path: version_key(path.name))


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def data_checksum(files: Iterable[Path]) -> str:
    """Return the SHA-256 of what ``sha256sum`` prints for the files, in the order of names."""
    ordered = sorted(files, key=lambda path: path.name)
    lines = "".join(f"{file_checksum(path)}  {path.name}\n" for path in ordered)
    return hashlib.sha256(lines.encode()).hexdigest()
