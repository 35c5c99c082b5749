"""Toxic Spans as it is published: a file of submissions, one of texts and one of spans."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.kinds import SPANS
from tercet.formats.tables import Table, read_tables
from tercet.formats.tables.span_cells import NOTHING_MARKED, Region, offsets_cell
from tercet.formats.votes.codes import coded
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.layout import Layout

_SUBMISSIONS = {"annotation", "comment_id", "worker", "all toxic", "not toxic"}
_BESIDE = {
    "comments.csv": ["comment_id", "comment_text"],
    "spans.csv": ["annotation", "type", "start", "end"],
}


def main_file(path: Path) -> Path:
    """Return the file of submissions for either file that goes with it, and else the path."""
    main = path.with_name("annotations.csv") if path.name in _BESIDE else None
    if main and main.is_file():
        with main.open("rb") as stream:
            header = stream.read(200)
        if all(name.encode() in header for name in _SUBMISSIONS):
            return main
    return path


def read(table: Table, request: Request) -> FileVotes | None:
    if not set(table.frame) >= _SUBMISSIONS or request.columns.labels:
        return None
    comments, spans = (_beside(table, name) for name in _BESIDE)
    frame = table.frame
    _refuse_unknown(table, "comment_id", comments)
    _refuse_unknown(spans, "annotation", table)
    regions = defaultdict(list)
    columns = [spans.frame[name].tolist() for name in _BESIDE["spans.csv"]]
    for row, annotation, label, start, end in zip(
        spans.frame.index.tolist(), *columns, strict=True
    ):
        try:
            regions[annotation].append(Region(int(start), int(end), label))
        except ValueError:
            cause = f"{start!r} to {end!r} are not offsets."
            raise spans.error(cause, "Give two whole numbers.", row) from None
    texts = comments.frame.drop_duplicates("comment_id").set_index("comment_id")["comment_text"]
    frame = frame.assign(comment_text=frame["comment_id"].map(texts))
    layout = Layout(replace(table, frame=frame), request)
    for role, column in {"id": "comment_id", "text": "comment_text", "annotator": "worker"}.items():
        layout.assign(role, column)
    layout.reading.append("a submission with no span marked nothing, even if it says 'all toxic'")
    layout.reading.append("questions: 'spans'")
    cells = [
        offsets_cell(regions[annotation]) if annotation in regions else NOTHING_MARKED
        for annotation in frame["annotation"].tolist()
    ]
    form = "Toxic Spans, with comments.csv and spans.csv"
    part = layout.finish(form, layout.rows(), pd.DataFrame({"spans": coded(cells)}))
    part.kinds = {"spans": SPANS.name}
    return part


def _beside(table: Table, name: str) -> Table:
    path = table.path.with_name(name)
    if not path.is_file():
        cause = f"These are the submissions of Toxic Spans, and its {name} is not beside them."
        raise InputError(cause, "Put its three files in one folder.", path=table.path)
    found = read_tables(path)[0]
    columns = {column: found.frame[found.column(column)] for column in _BESIDE[name]}
    return replace(found, frame=pd.DataFrame(columns))


def _refuse_unknown(table: Table, key: str, other: Table) -> None:
    if (unknown := ~table.frame[key].astype(object).isin(other.frame[key].tolist())).any():
        cause = f"The {key} {table.frame[key][unknown].iloc[0]!r} is not in {other.path.name}."
        raise table.error(cause, "Download the three files again.", unknown.idxmax())
