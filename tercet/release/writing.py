"""Writes a draft's files into a folder."""

import platform
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import pandas as pd

import tercet
from tercet.core.scheme import Scheme
from tercet.core.split_files import data_checksum
from tercet.core.tables import write_table
from tercet.release import layout, tables
from tercet.release.card import render_card, render_changes
from tercet.release.checksums import seal
from tercet.release.croissant import render_croissant
from tercet.release.data_section import latex_section, markdown_section
from tercet.release.diff import Side, compare
from tercet.release.draft import Draft
from tercet.release.manifest import Baseline, Manifest
from tercet.release.opened import Opened
from tercet.release.papers import LAYOUTS
from tercet.release.plots import draw_plots
from tercet.release.report import render_report

_PACKAGES = ("numpy", "pandas", "pyarrow", "scipy")


def write_splits(folder: Path, rows: pd.DataFrame, scheme: Scheme, scheme_text: str) -> None:
    """Write the least that `train` and `audit` read: the splits and the scheme."""
    for split, table in tables.split_tables(rows, scheme).items():
        tables.write_parquet(table, folder / layout.split_file(split))
    _write(folder / layout.SCHEME, scheme_text)


def write_release(
    folder: Path, draft: Draft, baselines: list[Baseline], previous: Opened | str | None
) -> Manifest:
    """Write everything, and seal it. `previous` is a version where its folder is not at hand."""
    files = _write_data(folder, draft)
    contents, rows, records = draft.contents, draft.public_rows, draft.records
    checksum = data_checksum(folder / layout.split_file(split) for split in contents.splits)
    # With Reddit ids the baseline saw the texts too. Its scores are for these items and labels.
    baselines = [one.model_copy(update={"data_checksum": checksum}) for one in baselines]
    own = (rows, records["corrections"], records["left_out"], contents.agreement, baselines)
    changes = None
    if isinstance(previous, Opened):
        changes = compare(Side.of(previous), Side(contents.version, draft.scheme, *own))
        previous = changes.before
    manifest = Manifest(
        **dict(contents),
        created=datetime.now(UTC).date().isoformat(),
        data_checksum=checksum,
        baselines=baselines,
        previous=previous,
        changes=changes.counts if changes else {},
        versions={"tercet": tercet.__version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in _PACKAGES},
    )
    counts = {name: pd.DataFrame(one.splits) for name, one in contents.labels.items()}
    plots = draw_plots(folder, rows, draft.scheme, counts)
    configurations = [name for name, frame in records.items() if len(frame)]
    _write(folder / layout.CARD, render_card(manifest, draft.scheme, configurations, plots))
    _write(folder / layout.CHANGES, render_changes(manifest, changes))
    _write(folder / layout.SECTION_MARKDOWN, markdown_section(manifest, draft.scheme))
    _write(folder / layout.SECTION_LATEX, latex_section(manifest, draft.scheme))
    _write(folder / layout.CROISSANT, render_croissant(folder, files, manifest, draft.scheme))
    for name, text in draft.documents.items():
        _write(folder / name, text)
    if contents.agreement:
        _write(folder / layout.REPORT, render_report(draft))
    return seal(folder, manifest)


def _write_data(folder: Path, draft: Draft) -> list[str]:
    """Write every table, and return the names of the Parquet files."""
    rows = draft.public_rows
    parquet = tables.parquet_tables(rows, draft.records, draft.scheme)
    for name, table in parquet.items():
        tables.write_parquet(table, folder / name)
    for split, table in tables.split_tables(rows, draft.scheme, names=True).items():
        tables.write_json_lines(table, folder / layout.json_lines_file(split))
    for name in draft.contents.settings["layouts"]:
        for file, frame in LAYOUTS[name].tables(rows).items():
            write_table(frame, folder / "csv" / name / file)
    return list(parquet)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
