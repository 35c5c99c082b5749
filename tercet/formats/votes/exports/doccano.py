"""doccano's export: a file for each member of a project."""

import pandas as pd

from tercet.formats.tables import Table
from tercet.formats.votes.exports.answers import (
    Submission,
    as_cell,
    as_exported,
    file_votes,
    json_cell,
    labels_in,
    nothing_readable,
)
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.unclear import NoAnnotators


def read(table: Table, request: Request) -> FileVotes | None:
    """Read one member's file. It has every item of the project, whether labelled or not."""
    frame, given = table.frame, request.columns
    label = next((name for name in ("cats", "label", "entities") if name in frame), None)
    if not label or "id" not in frame or given.annotator or given.annotators:
        return None
    listed = bool(frame[label].str.startswith("[").all())
    # Before version 1.7 the text was called "data", and there were no comments.
    if listed and not {"Comments", "data"} & set(frame):
        return None
    if not listed and not _is_csv_export(frame):
        return None
    if frame["id"].duplicated().any():
        return None
    if listed and frame[label].str.match(r"\[\s*[\[{]").any():
        raise nothing_readable(table.path, "doccano", [label])
    if table.path.stem == "all" and not given.by:
        raise NoAnnotators(
            "This is doccano's export of a project whose members share one set of labels.",
            "It does not say who voted. Give --by NAME if the labels are one person's.",
            path=table.path,
        )
    who = given.by or table.path.stem
    submissions = []
    for row, cell in frame[label].items():
        with as_exported(table, row, "doccano"):
            chosen = labels_in(json_cell(cell)) if listed else list(filter(None, cell.split("#")))
        submissions.append(Submission(row, who, {label: as_cell(chosen)}))
    return file_votes(
        table,
        request,
        "a doccano export",
        submissions,
        roles={"id": "id", "text": table.find("text", "data")},
        own_columns=[label],
        notes=[f"all by {who!r}", "an item with no label is not labelled yet"],
    )


def _is_csv_export(frame: pd.DataFrame) -> bool:
    """With uploaded columns between these four, only labels joined by # tell it from any sheet."""
    names = list(frame)
    if [*names[:2], *names[-2:]] != ["id", "text", "label", "Comments"]:
        return False
    return len(names) == 4 or bool(frame["label"].str.contains(r"\w#\w").any())
