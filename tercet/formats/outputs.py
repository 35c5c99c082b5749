"""The one place that decides whether a file may be replaced.

An output replaces only an earlier output of its own kind. A kind is known by a file's content,
so the rule also holds for a file that was renamed, or that an earlier version wrote.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tercet.core.errors import InputError
from tercet.core.files import StrPath, write_text

PLOT_TITLE = "Drawn by Tercet"  # goes into a plot's metadata
_RELEASE_FILES = ("manifest.json", "SHA256SUMS")


@dataclass(frozen=True)
class OutputKind:
    """`name` completes "This is not an earlier ...", and `recognises` tests an existing file."""

    name: str
    recognises: Callable[[Path], bool]


def check_output(path: StrPath, kind: OutputKind, *, inputs: Iterable[StrPath] = ()) -> None:
    """Stop unless an output of this kind may be written there. Nothing is changed.

    Args:
        inputs: the files that the same command reads.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError("This is a folder, not a file.", "Give a file name.", path=path)
    for folder in path.resolve().parents:
        if all((folder / name).is_file() for name in _RELEASE_FILES):
            raise InputError(
                "This is inside a release, and a release never changes.",
                "Name a file elsewhere.",
                path=path,
            )
    if not path.exists():
        return
    if any(Path(one).exists() and path.samefile(one) for one in inputs):
        raise InputError(
            "This file is one of the inputs, and would be overwritten.",
            "Give the output another name.",
            path=path,
        )
    try:
        replaceable = path.is_file() and (path.stat().st_size == 0 or kind.recognises(path))
    except (InputError, OSError):  # what cannot be read cannot be known to be an output
        replaceable = False
    if not replaceable:
        raise InputError(
            f"This file would be overwritten, and it is not an earlier {kind.name} as Tercet "
            "wrote it.",
            "Give the output another name, or move this file away.",
            path=path,
        )


def check_outputs(
    outputs: Iterable[tuple[StrPath | None, OutputKind]], *, inputs: Sequence[StrPath] = ()
) -> None:
    """Check all the outputs of a command before it writes any. None is one that was not asked."""
    kinds: dict[Path, OutputKind] = {}
    for path, kind in outputs:
        if path is None:
            continue
        check_output(path, kind, inputs=inputs)
        if kinds.setdefault(Path(path).resolve(), kind) != kind:
            raise InputError("Two outputs have this name.", "Give each its own.", path=path)


def write_output(path: StrPath, text: str, kind: OutputKind, *, private: bool = False) -> None:
    """Write text to a path that a user chose, if `check_output` allows it."""
    check_output(path, kind)
    write_text(path, text, private=private)


def _matching(name: str, pattern: str) -> OutputKind:
    """The pattern covers the whole file, so a document with an output pasted in is no output."""
    whole = re.compile(pattern.encode(), re.DOTALL)
    return OutputKind(
        name, lambda path: bool(whole.fullmatch(path.read_bytes().replace(b"\r\n", b"\n")))
    )


_METHODS = r"[^\n]*The figures were computed with Tercet \S+\.\n"
HTML_REPORT = _matching(
    "agreement report", r'\s*<!doctype html>.*<footer class="muted">Made with Tercet .*</html>\s*'
)
MARKDOWN_REPORT = _matching(
    "agreement table in Markdown", r"\| Question \| Items [^\n]*\n(\|[^\n]*\n)+\n" + _METHODS
)
LATEX_REPORT = _matching(
    "agreement table in LaTeX",
    r"% Needs [^\n]*\n\\begin\{table\*\}\n([^\n]+\n)+?\\end\{table\*\}\n\n" + _METHODS,
)
EXPERIMENT_RESULTS = _matching(
    "experiment's results", r'\{\n  "title": [^\n]*\n  "split": [^\n]*\n  "seeds": .*'
)
PLOT = _matching("plot", f".*{PLOT_TITLE}.*")
