"""The one place that decides whether a file may be replaced.

An output replaces only an earlier output of its own kind. A kind is known by a file's content,
so the rule also holds for a file that was renamed, or that an earlier version wrote.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tercet.core.errors import InputError
from tercet.core.files import StrPath, write_text

if TYPE_CHECKING:
    import pandas as pd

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


def table_like(frame: pd.DataFrame) -> OutputKind:
    """Return the kind of a table that is about to be written."""
    layout = _layout([str(name) for name in frame.columns])

    def recognises(path: Path) -> bool:
        from tercet.formats.tables.reading import read_tables

        if path.suffix.lower() in (".json", ".jsonl") and path.stat().st_size < 10:
            return not path.read_bytes().strip(b"[]\n")  # without rows, JSON has no columns
        first, *other_sheets = read_tables(path)
        same_layout = _layout(list(first.frame.columns)) == layout
        return same_layout and not other_sheets and not _filled_in(first.frame)

    return OutputKind("table of this kind", recognises)


def _probability_columns(task: str, columns: Sequence[str]) -> list[str]:
    return [name for name in columns if name.startswith(f"p_{task}_")]


def _layout(columns: Sequence[str]) -> set[str]:
    """Name a table's columns, apart from those that vary with the options or the questions."""
    layout = set(columns)
    if {"confidence", "status"} <= layout:  # aggregated labels, with or without --details
        layout -= {"votes", "soft_label", "text"}
    for name in columns:
        if f"{name}_status" in columns:  # a question's gold, in a list of items
            layout -= {name, f"{name}_status"}
            if f"source_{name}" in layout:  # the question took the name of the item's own column
                layout = layout - {f"source_{name}"} | {name}
        elif probabilities := _probability_columns(name, columns):  # a task's predictions
            layout = layout - {name, *probabilities} | {"<predictions>"}
    return layout


def _filled_in(table: pd.DataFrame) -> bool:
    """Say whether a table has labels that its other columns show not to be Tercet's."""
    import pandas as pd

    from tercet.core.conditions import MISSING, TIE, WAITING
    from tercet.core.scheme import NOT_APPLICABLE

    columns = list(table.columns)
    for name in columns:
        labels = table[name]
        status = "status" if name == "label" else f"{name}_status"
        if status in columns:
            unlabelled = table[status].isin(["", TIE, WAITING, MISSING, NOT_APPLICABLE])
            if (unlabelled & ~labels.isin(["", NOT_APPLICABLE])).any():
                return True
        elif probabilities := _probability_columns(name, columns):
            shares = table[probabilities].apply(pd.to_numeric, errors="coerce")
            for column in probabilities:
                chosen = labels == column.removeprefix(f"p_{name}_")
                if (chosen & (shares[column] < shares.max(axis=1))).any():
                    return True
    return False
