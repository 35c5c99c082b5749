"""The study folder: making it, opening it, and the files in it."""

import re
import secrets
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from tercet.core.errors import InputError, StudyError
from tercet.core.files import StrPath, replacing, write_text
from tercet.core.scheme import Scheme, load_scheme, scheme_file
from tercet.core.text import digest
from tercet.core.toml import parse_toml, read_prose
from tercet.study.settings import Settings, first_settings
from tercet.study.store import Store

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


SETTINGS_FILE = "study.toml"
SCHEME_FILE = "scheme.toml"
GUIDELINES_FILE = "guidelines.md"
OWN_FILES = (SETTINGS_FILE, SCHEME_FILE, GUIDELINES_FILE)  # those that the curator edits
STORE_FILE = "study.db"
CURATOR_MARK = "[Curator: add"


@dataclass(frozen=True)
class Study:
    """An open study. Get one from `init_study` or `open_study`; it needs no closing.

    The settings, scheme and guidelines are those at the time of opening. Open the study again
    after editing its files.
    """

    path: Path
    settings: Settings = field(repr=False)
    scheme: Scheme = field(repr=False)
    scheme_text: str = field(repr=False)
    guidelines: str = field(repr=False)
    store: Store = field(repr=False, compare=False)

    @property
    def guidelines_version(self) -> str:
        """A short hash of the guidelines, which every round records."""
        return document_version(self.guidelines)

    @property
    def reports(self) -> Path:
        return self.path / "reports"

    @property
    def releases(self) -> Path:
        return self.path / "releases"

    @property
    def runs(self) -> Path:
        return self.path / "runs"


def document_version(content: str) -> str:
    return "v" + digest(content, 8)


def open_study(path: StrPath = ".") -> Study:
    """Open the study in a folder, and bring its store up to the current format."""
    path = Path(path)
    if not (path / SETTINGS_FILE).is_file():
        around = [one for one in path.resolve().parents if (one / SETTINGS_FILE).is_file()]
        raise StudyError(
            f"There is no study in {path.resolve()}.",
            f"It is inside one: go to {around[0]}."
            if around
            else "Go to a study's folder, name one with `tercet --study DIR`, or start one with "
            "`tercet init DIR`.",
        )
    # The store comes first: a newer study's settings may hold keys that are unknown here.
    store = Store.open(path / STORE_FILE)
    keep_out_of_git(path, OWN_FILES)
    scheme_text = read_prose(path / SCHEME_FILE)
    return Study(
        path=path.resolve(),
        settings=parse_toml(read_prose(path / SETTINGS_FILE), Settings, path / SETTINGS_FILE),
        scheme=parse_toml(scheme_text, Scheme, path / SCHEME_FILE),
        scheme_text=scheme_text,
        guidelines=read_prose(path / GUIDELINES_FILE),
        store=store,
    )


def init_study(path: StrPath, *, scheme: StrPath | None = None, notice: str = "") -> Study:
    """Start a study, or open the one that is already there.

    Args:
        scheme: a built-in scheme's name or a TOML file; ``stereobias`` by default. The study
            gets its own copy, and one of the ``guidelines.md`` beside it, if there is one.
        notice: a statement to show at the top of every report and card.
    """
    path = Path(path)
    source = scheme_file("stereobias" if scheme is None else scheme)
    loaded = load_scheme(source)
    if (path / SETTINGS_FILE).exists():
        study = open_study(path)
        if scheme is not None and study.scheme != loaded:
            raise StudyError(
                f"There is already a study in {path}, under another scheme.",
                f"Choose another folder, or edit {path / SCHEME_FILE}.",
            )
        return study
    beside = source.with_name(GUIDELINES_FILE)
    guidelines = read_prose(beside) if beside.is_file() else _outline(loaded)
    files = {SCHEME_FILE: read_prose(source), GUIDELINES_FILE: guidelines}
    if (path / GUIDELINES_FILE).exists():
        del files[GUIDELINES_FILE]  # the curator's own
    if (path / SCHEME_FILE).exists() and load_scheme(path / SCHEME_FILE) != loaded:
        raise StudyError(
            f"{path / SCHEME_FILE} exists, and is not the scheme that was asked for.",
            "Name it with --scheme, or choose another folder.",
        )
    files[SETTINGS_FILE] = first_settings(path.resolve().name or "study", notice)
    return lay_out(path, files)


def lay_out(path: Path, files: dict[str, str]) -> Study:
    """Write a study's folders, store and files. Its settings come last and mark it as whole."""
    if path.exists() and not path.is_dir():
        raise StudyError("This is a file, and a study is a folder.", "Name a folder.", path=path)
    path.mkdir(parents=True, exist_ok=True)
    keep_out_of_git(path, OWN_FILES)
    for folder in ("reports", "releases", "runs"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    with Store.create(path / STORE_FILE).writing() as db:
        for fact in ("id", "secret"):
            db.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (fact, secrets.token_hex(32)))
    for name in sorted(files, key=lambda name: name == SETTINGS_FILE):
        write_text(path / name, files[name])
    return open_study(path)


def _outline(scheme: Scheme) -> str:
    """Guidelines for a scheme that has none: its questions, and places to fill."""
    parts = [f"# {scheme.title or scheme.name}", scheme.description]
    for question in scheme.questions:
        labels = (f"- **{label}** {question.hints.get(label, '')}" for label in question.labels)
        parts += [f"## {question.prompt or question.name}", "\n".join(map(str.rstrip, labels))]
    parts += [
        "## Examples",
        f"{CURATOR_MARK} definitions, worked examples and edge cases.]",
        "## Skipping and support",
        "You may skip any item, without giving a reason.",
        f"{CURATOR_MARK} whom to ask, and where to find support.]",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def read_fact(study: Study, key: str) -> str:
    with study.store.reading() as db:
        return str(db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()[0])


def study_id(study: Study) -> str:
    """A random id that tells this study's projects from another's on a shared server."""
    return read_fact(study, "id")[:12]
