"""Writes a draft's files into a folder: the tables, the papers' layouts and the report."""

import platform
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import tercet
from tercet.agreement.measure import measure_agreement
from tercet.agreement.report.html import render_html
from tercet.core.errors import InputError, listing
from tercet.core.scheme import Scheme
from tercet.formats.release import layout, tables
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.layout import data_checksum
from tercet.formats.release.manifest import FORMAT, PLAIN_FORMAT, Manifest
from tercet.formats.release.reading import Opened, seal
from tercet.formats.tables import write_table
from tercet.release.contents.draft import Draft
from tercet.release.contents.gold import VOTE_COLUMNS, settled_rows, voted_groups
from tercet.release.contents.records import counting, first_pass
from tercet.release.diff import Side, compare
from tercet.release.files.card import render_card, render_changes
from tercet.release.files.croissant import render_croissant
from tercet.release.files.paper import latex_section, markdown_section
from tercet.release.files.plots import draw_plots
from tercet.release.scores import Result

_FILE_OF_SPLIT = {"train": "train.csv", "validation": "val.csv", "test": "test.csv"}
_PUBLISHED_SPELLING = {"socio-economic status": "Socio-economical status"}


def _stereobias(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    numbers = {"no": "0", "yes": "1"}
    categories = rows["category"].dropna().unique()
    spelling = {one: _PUBLISHED_SPELLING.get(one, one.capitalize()) for one in categories}
    table = pd.DataFrame(
        {
            "Sentence": rows["text"],
            "Bias": rows["bias"].map(numbers),
            "Stereotype": rows["stereotype"].map(numbers),
            "Category": rows["category"].map(spelling),
        }
    )
    return {_FILE_OF_SPLIT[str(split)]: part for split, part in table.groupby(rows["split"])}


def _fine_grained(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    columns = {
        "S. No.": range(1, len(rows) + 1),
        "Text": rows["text"],
        "Explicit Stereotype?": rows["intentional"],
        "Implicit Stereotypical Association?": rows["association"],
    }
    return {"annotated_data.csv": pd.DataFrame(columns)}


class Layout(NamedTuple):
    tables: Callable[[pd.DataFrame], dict[str, pd.DataFrame]]
    yes_or_no: tuple[str, ...]
    others: tuple[str, ...] = ()


LAYOUTS = {
    "stereobias": Layout(_stereobias, ("bias", "stereotype"), ("category",)),
    "fine-grained": Layout(_fine_grained, ("intentional", "association")),
}


def check_layouts(names: Iterable[str], scheme: Scheme) -> None:
    labels = {
        one.name: set(one.labels)
        for one in scheme.targets
        if GOLD_COLUMNS[one.kind].holds_one_label
    }
    for name in names:
        _, yes_or_no, others = LAYOUTS[name]
        if any(labels.get(one) != {"no", "yes"} for one in yes_or_no) or set(others) - set(labels):
            raise InputError(
                f"The {name} layout needs the questions {listing([*yes_or_no, *others])}, as the "
                f"{name} scheme has them.",
                "Release without --layout.",
            )


def render_report(draft: Draft) -> str:
    contents, votes, rows = draft.contents, draft.records["votes"], draft.public_rows
    # Items that are left out count in the figures, and show their ids alone.
    shown = ["text", *tables.field_columns(rows, draft.scheme), "source", "source_category"]
    items = voted_groups(votes).join(rows[shown])
    items = items.rename(columns={"source_category": "category"}).fillna("")
    if any(
        t.name == "category" and GOLD_COLUMNS[t.kind].numbers_labels for t in draft.scheme.targets
    ):
        items["category"] = rows["category"].reindex(items.index).fillna("")
    order = list(dict.fromkeys(one.name for one in contents.process.rounds))
    guidelines = {one.name: one.guidelines for one in contents.process.rounds}
    rounds = votes["round"].cat.set_categories(order, ordered=True)
    votes = votes.assign(round=rounds, guidelines=rounds.map(guidelines))
    columns = [*VOTE_COLUMNS, "round", "guidelines"]
    agreement = measure_agreement(
        first_pass(votes)[columns],
        scheme=draft.scheme,
        items=items,
        latest=counting(votes)[columns],
        gold=settled_rows(rows, draft.scheme),
        excluded=set(votes["annotator"]) - set(votes["annotator"][~votes["excluded"]]),
        model_answers=draft.records["model_answers"],
        people=draft.records["attributes"],
    )
    return render_html(
        agreement,
        title=f"Agreement in {contents.name} {contents.version}",
        notice=contents.notice,
    )


_PACKAGES = ("numpy", "pandas", "pyarrow", "scipy")


def write_splits(folder: Path, rows: pd.DataFrame, scheme: Scheme, scheme_text: str) -> None:
    """Write the least that `train` and `audit` read: the splits and the scheme."""
    for split, table in tables.split_tables(rows, scheme).items():
        tables.write_parquet(table, folder / layout.split_file(split))
    _write(folder / layout.SCHEME, scheme_text)


def write_release(
    folder: Path, draft: Draft, results: list[Result], previous: Opened | str | None
) -> Manifest:
    """Write everything, and seal it. `previous` is a version where its folder is not at hand."""
    files = _write_data(folder, draft)
    contents, rows, records = draft.contents, draft.public_rows, draft.records
    checksum = data_checksum(folder / layout.split_file(split) for split in contents.splits)
    # With Reddit ids the baseline saw the texts too. Its scores are for these items and labels.
    baselines = [one.baseline.model_copy(update={"data_checksum": checksum}) for one in results]
    for result in results:  # so that a later version can be compared on the same items
        result.write_predictions(folder / layout.BASELINE_PREDICTIONS)
    own = (rows, records["corrections"], records["left_out"], contents.agreement, results)
    changes = None
    if isinstance(previous, Opened):
        before = Side.of(previous, later_runs=False)
        changes = compare(before, Side(contents.version, draft.scheme, *own))
        previous = changes.before
    choices = all(one.behaviour.is_choice for one in draft.scheme.questions)
    manifest = Manifest(
        **dict(contents),
        format=PLAIN_FORMAT if choices and not contents.context | contents.details else FORMAT,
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
