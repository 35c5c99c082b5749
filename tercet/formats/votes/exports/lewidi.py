"""The format of the Learning With Disagreements tasks, such as HS-Brexit."""

from tercet.core.kinds import split_choices
from tercet.formats.tables import Table
from tercet.formats.tables.cells import cell_text
from tercet.formats.tables.documents import records_table
from tercet.formats.votes.exports.answers import (
    Submission,
    as_cell,
    as_exported,
    file_votes,
    json_cell,
    records,
)
from tercet.formats.votes.file_votes import FileVotes, Request, VoteFile


def read(file: VoteFile, request: Request) -> FileVotes | None:
    """Read the Learning With Disagreements JSON: one object, keyed by the items' numbers."""
    items = file.document
    if not isinstance(items, dict) or not all(isinstance(one, dict) for one in items.values()):
        return None
    if not any({"annotators", "annotations"} <= one.keys() for one in items.values()):
        return None
    # Each split numbers its items from 1.
    rows = [{**one, "id": f"{one.get('split', '')} {key}".strip()} for key, one in items.items()]
    return _votes(records_table(rows, None, file.path), request)


def read_rows(table: Table, request: Request) -> FileVotes | None:
    """Read the same items as a table, in which commas join the annotators and their votes."""
    if not {"annotators", "annotations"} <= set(table.frame) or request.columns.annotators:
        return None
    people = table.frame["annotators"]
    if people.str.startswith("[").any() or not people.str.contains(",").any():
        return None
    return _votes(table, request)


def _votes(table: Table, request: Request) -> FileVotes:
    submissions = []
    for row, item in records(table):
        with as_exported(table, row, "LeWiDi"):
            if item["annotations"].startswith("{"):
                votes = json_cell(item["annotations"]).items()
            else:
                people, labels = map(split_choices, (item["annotators"], item["annotations"]))
                if labels and len(people) != len(labels):
                    cause = f"The item has {len(people)} annotators and {len(labels)} labels."
                    raise table.error(cause, "Give one label for each annotator.", row)
                votes = zip(people, labels, strict=False)
        submissions += [
            Submission(row, who, {"label": as_cell(cell_text(label).split(","))})
            for who, label in votes
        ]
    if not submissions:
        raise table.error("This holds no votes.", "Give a file whose annotations are filled in.")
    return file_votes(
        table,
        request,
        "LeWiDi's format",
        submissions,
        roles={"id": table.find("id")},
        own_columns=["annotators", "annotations"],
    )
