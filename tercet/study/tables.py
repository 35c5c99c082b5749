"""What `merge` and `forget` do with each table of the store. A new table needs a line here."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple


class Table(NamedTuple):
    """One table. A column called ``round`` always holds a round's id.

    Attributes:
        merged: ``rows`` takes the other copy's rows that no key here rules out. ``events`` joins
            two logs in the order of time. ``own`` keeps this copy's rows alone. ``apart`` has
            code of its own in `study.merging`.
        people: the columns that hold an annotator's key. A forgotten person's stand-in takes its
            place, unless the row goes.
        holds: ``work`` is rows that go unless the person's votes are kept, and ``personal`` rows
            that always go. Both go by the first of `people`.
        remarks: the columns of free text. A forgotten person's are emptied, and their name is
            taken out of other people's.
        documents: other columns, of text or JSON, that may hold a name.
        identity: for events, the columns that tell one from another and that no erasure changes.
        content: for events that come from files, the other columns that say the same where both
            copies have imported one file.
    """

    merged: Literal["rows", "events", "own", "apart"]
    people: tuple[str, ...] = ()
    holds: Literal["work", "personal"] | None = None
    remarks: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    identity: tuple[str, ...] = ()
    content: tuple[str, ...] = ()


_BY = ("annotator",)

TABLES = {
    "facts": Table("own"),
    "documents": Table("rows", documents=("content",)),
    "items": Table("apart", documents=("details",)),
    "origins": Table("rows", documents=("details",)),
    "links": Table("rows"),
    "corrections": Table("rows"),
    "group_values": Table("rows"),
    "erased_groups": Table("rows"),
    "templates": Table("rows"),
    "splits": Table("apart"),
    "lost_splits": Table("rows"),
    "releases": Table("rows"),
    "deleted_posts": Table("rows"),
    "barred": Table("rows"),
    "withdrawn_hashes": Table("rows"),
    "withdrawals": Table("rows", remarks=("reason",)),
    "forgotten": Table("apart"),
    "forgotten_words": Table("rows"),
    "imported_files": Table("rows"),
    "collections": Table(
        "events", identity=("source",), content=("filters", "read", "dropped", "kept")
    ),
    "known_labels": Table(
        "events", identity=("item", "kind", "source", "question"), content=("labels",)
    ),
    "annotators": Table("apart"),
    "aliases": Table("events", ("alias", "annotator"), identity=("alias", "annotator")),
    "exclusions": Table(
        "events", _BY, remarks=("reason",), identity=("annotator", "excluded", "round")
    ),
    "attributes": Table("rows", _BY, "personal"),
    "attribute_erasures": Table("events", _BY, "personal", identity=("annotator", "erased")),
    "models": Table("rows", _BY, "personal"),
    "model_answers": Table("rows", _BY, "work", documents=("label",)),
    "rounds": Table("apart", documents=("settings",)),
    "members": Table("apart", _BY),
    "assignments": Table("apart", _BY),
    "participants": Table("rows", _BY, "personal"),
    "pay_rates": Table("rows"),
    "submissions": Table(
        "events",
        ("annotator", "author"),
        "work",
        remarks=("comment",),
        documents=("answers",),
        identity=("round", "item", "annotator", "status", "reason", "submitted_at"),
        content=("answers", "asked", "comment"),
    ),
    "rulings": Table(
        "events",
        ("adjudicator",),
        "work",
        remarks=("reason",),
        documents=("label",),
        identity=("item", "question", "adjudicator"),
    ),
    # These say what this copy has handed out, in its own folder and on its own server.
    "places": Table("own", _BY, "personal"),
    "sheets": Table("own", _BY, "personal"),
    "studio_projects": Table("own", _BY, "personal"),
    "studio_users": Table("rows", ("email",)),
    "web_links": Table("own", _BY, "personal"),
}


def columns_of(db: sqlite3.Connection, table: str) -> list[str]:
    return [row[1] for row in db.execute(f"PRAGMA table_info({table})")]


@contextmanager
def rewriting_history(db: sqlite3.Connection) -> Iterator[None]:
    """Lift the rule that events are only appended. Use it inside a write transaction."""
    triggers = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    for name, _ in triggers:
        db.execute(f"DROP TRIGGER {name}")
    db.execute("PRAGMA defer_foreign_keys = ON")  # until the transaction ends
    yield
    for _, statement in triggers:
        db.execute(statement)
