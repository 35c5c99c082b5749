"""The store's format, as the list of steps that build it.

A released step never changes. To change the format, append a step: the format version is the
number of steps, and `migrate` runs the missing ones in one transaction.
"""

import json
import re
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tercet.core.errors import StudyError

APPLICATION_ID = 0x54524354  # "TRCT"

Step = Callable[[sqlite3.Connection], None]

# Times are microseconds since 1970, in UTC. Annotators are held by `person_key`.
_FORMAT_1 = """
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE documents (
    kind TEXT NOT NULL, version TEXT NOT NULL, content TEXT NOT NULL,
    PRIMARY KEY (kind, version));

CREATE TABLE items (
    id TEXT PRIMARY KEY,
    text TEXT,  -- null once withdrawn
    loose_hash TEXT NOT NULL);

CREATE INDEX withdrawn_items ON items (id) WHERE text IS NULL;

CREATE TABLE origins (
    item TEXT NOT NULL REFERENCES items, source TEXT NOT NULL, source_id TEXT NOT NULL,
    licence TEXT NOT NULL, group_key TEXT NOT NULL, target TEXT NOT NULL,
    bias_type TEXT NOT NULL, details TEXT NOT NULL,
    PRIMARY KEY (item, source, source_id)) WITHOUT ROWID;

CREATE TABLE links (
    item TEXT NOT NULL REFERENCES items, other TEXT NOT NULL REFERENCES items,
    alike INTEGER NOT NULL,  -- found to be near duplicates, and not put together by a file
    PRIMARY KEY (item, other, alike)) WITHOUT ROWID;

CREATE TABLE corrections (
    old TEXT PRIMARY KEY REFERENCES items, new TEXT NOT NULL REFERENCES items,
    keeps_votes INTEGER NOT NULL);

CREATE TABLE annotators (key TEXT PRIMARY KEY, name TEXT NOT NULL);

CREATE TABLE aliases (
    id INTEGER PRIMARY KEY, alias TEXT NOT NULL REFERENCES annotators,
    annotator TEXT NOT NULL REFERENCES annotators, recorded_at INTEGER NOT NULL);

CREATE TABLE exclusions (
    id INTEGER PRIMARY KEY, annotator TEXT NOT NULL REFERENCES annotators,
    excluded INTEGER NOT NULL, reason TEXT NOT NULL, recorded_at INTEGER NOT NULL);

CREATE TABLE rounds (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, via TEXT NOT NULL,
    scheme TEXT NOT NULL, guidelines TEXT NOT NULL, settings TEXT NOT NULL,
    opened_at INTEGER NOT NULL, closed_at INTEGER);

CREATE TABLE members (
    round INTEGER NOT NULL REFERENCES rounds, annotator TEXT NOT NULL REFERENCES annotators,
    has_left INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (round, annotator));

CREATE TABLE assignments (
    id INTEGER PRIMARY KEY,  -- also the order in which the annotator sees them
    round INTEGER NOT NULL REFERENCES rounds, item TEXT NOT NULL REFERENCES items,
    annotator TEXT NOT NULL REFERENCES annotators, reason TEXT NOT NULL,
    uid TEXT NOT NULL UNIQUE, replaces INTEGER REFERENCES assignments,
    UNIQUE (round, item, annotator));

CREATE TABLE submissions (
    id INTEGER PRIMARY KEY,  -- the order of import
    round INTEGER NOT NULL REFERENCES rounds, item TEXT NOT NULL REFERENCES items,
    annotator TEXT NOT NULL REFERENCES annotators, status TEXT NOT NULL, reason TEXT NOT NULL,
    answers TEXT NOT NULL, source_id TEXT NOT NULL, submitted_at INTEGER, seconds REAL,
    comment TEXT NOT NULL, file TEXT NOT NULL, recorded_at INTEGER NOT NULL);

CREATE INDEX submissions_by_round ON submissions (round);

CREATE TABLE rulings (
    id INTEGER PRIMARY KEY, item TEXT NOT NULL REFERENCES items, question TEXT NOT NULL,
    label TEXT,  -- null takes a ruling back
    adjudicator TEXT NOT NULL REFERENCES annotators, reason TEXT NOT NULL,
    recorded_at INTEGER NOT NULL);

CREATE TABLE known_labels (
    id INTEGER PRIMARY KEY, item TEXT NOT NULL REFERENCES items,
    kind TEXT NOT NULL,  -- imported, weak or control
    source TEXT NOT NULL, question TEXT NOT NULL,
    labels TEXT NOT NULL,  -- a JSON array: a source can contradict itself, or give none
    recorded_at INTEGER NOT NULL);

CREATE TABLE splits (
    item TEXT NOT NULL REFERENCES items, split TEXT NOT NULL, given_by TEXT NOT NULL,
    PRIMARY KEY (item, split)) WITHOUT ROWID;

CREATE TABLE checkpoints (key TEXT PRIMARY KEY, value TEXT NOT NULL);
"""

# The columns of each event table that may not change. Withdrawal blanks the free-text ones.
_APPEND_ONLY = {
    "submissions": "round, item, annotator, status, reason, answers, source_id, submitted_at",
    "rulings": "item, question, label, adjudicator",
    "known_labels": "item, kind, source, question, labels",
    "exclusions": "annotator, excluded, reason",
    "aliases": "alias, annotator",
}


def _format_1(db: sqlite3.Connection) -> None:
    # Not executescript, which would commit the surrounding transaction.
    for statement in _FORMAT_1.split(";\n"):
        db.execute(statement)
    for table, columns in _APPEND_ONLY.items():
        for name, event in (("kept", "DELETE"), ("fixed", f"UPDATE OF {columns}")):
            db.execute(
                f"CREATE TRIGGER {table}_{name} BEFORE {event} ON {table} "
                f"BEGIN SELECT RAISE(ABORT, '{table} are append-only'); END"
            )
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")


_FORMAT_2 = """
-- The questions that a file had columns for, as a JSON array. Empty means all of them.
ALTER TABLE submissions ADD COLUMN asked TEXT NOT NULL DEFAULT '';
-- Who made it, where that was not the account that it was assigned to.
ALTER TABLE submissions ADD COLUMN author TEXT NOT NULL DEFAULT '';
CREATE TRIGGER submissions_fixed_2 BEFORE UPDATE OF asked, author ON submissions
    BEGIN SELECT RAISE(ABORT, 'submissions are append-only'); END;
-- A reason can quote a text that is withdrawn later.
DROP TRIGGER exclusions_fixed;
CREATE TRIGGER exclusions_fixed BEFORE UPDATE OF annotator, excluded ON exclusions
    BEGIN SELECT RAISE(ABORT, 'exclusions are append-only'); END;
CREATE TABLE withdrawn_hashes (
    item TEXT NOT NULL REFERENCES items, length INTEGER NOT NULL, hash TEXT NOT NULL,
    PRIMARY KEY (item, length, hash)) WITHOUT ROWID;
CREATE TABLE collections (
    id INTEGER PRIMARY KEY, source TEXT NOT NULL, filters TEXT NOT NULL, read INTEGER NOT NULL,
    dropped TEXT NOT NULL, kept INTEGER NOT NULL, recorded_at INTEGER NOT NULL);
CREATE TABLE group_values (
    item TEXT NOT NULL REFERENCES items,
    hash TEXT NOT NULL,  -- of a pair's or a thread's id that a file gave the item
    PRIMARY KEY (item, hash)) WITHOUT ROWID;
CREATE TABLE imported_files (
    name TEXT NOT NULL, checksum TEXT NOT NULL, PRIMARY KEY (name, checksum)) WITHOUT ROWID;
DELETE FROM checkpoints WHERE key LIKE 'import/%';
"""


def _format_2(db: sqlite3.Connection) -> None:
    for statement in _FORMAT_2.split(";\n"):
        db.execute(statement)
    # What an adjudicator was asked to rule on stood only in the words that they were shown.
    query = "SELECT id, settings FROM rounds WHERE kind = 'adjudication'"
    for key, text in db.execute(query).fetchall():
        settings = json.loads(text)
        settings["to_rule_on"] = {
            item: re.findall(r"^(?:Rule on|Also answer) ([\w-]+)", shown, re.MULTILINE)
            for item, shown in settings["votes_shown"].items()
        }
        db.execute("UPDATE rounds SET settings = ? WHERE id = ?", (json.dumps(settings), key))


_FORMAT_3 = """
-- JSON objects of named texts. A withdrawal empties them.
ALTER TABLE items ADD COLUMN context TEXT NOT NULL DEFAULT '{}';
ALTER TABLE items ADD COLUMN details TEXT NOT NULL DEFAULT '{}';
ALTER TABLE annotators ADD COLUMN kind TEXT NOT NULL DEFAULT 'person';
CREATE TABLE attributes (
    annotator TEXT NOT NULL REFERENCES annotators, name TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (annotator, name)) WITHOUT ROWID;
CREATE TABLE places (
    round INTEGER NOT NULL REFERENCES rounds, annotator TEXT NOT NULL, place TEXT NOT NULL);
CREATE TABLE sheets (
    round INTEGER NOT NULL REFERENCES rounds, annotator TEXT NOT NULL,
    last_assignment INTEGER NOT NULL,
    PRIMARY KEY (round, annotator, last_assignment)) WITHOUT ROWID;
CREATE TABLE studio_projects (
    round INTEGER NOT NULL REFERENCES rounds, annotator TEXT NOT NULL, project INTEGER NOT NULL,
    tasks INTEGER NOT NULL, sent INTEGER NOT NULL, pulled TEXT,
    PRIMARY KEY (round, annotator)) WITHOUT ROWID;
CREATE TABLE studio_users (
    round INTEGER NOT NULL REFERENCES rounds, number TEXT NOT NULL, email TEXT NOT NULL,
    PRIMARY KEY (round, number)) WITHOUT ROWID;
CREATE TABLE pay_rates (
    round INTEGER PRIMARY KEY REFERENCES rounds, rate REAL NOT NULL, currency TEXT NOT NULL);
CREATE TABLE barred (
    hash TEXT NOT NULL,  -- of a withdrawn item's Reddit post, or of its words
    item TEXT NOT NULL, PRIMARY KEY (hash, item)) WITHOUT ROWID;
CREATE TABLE deleted_posts (digest TEXT PRIMARY KEY, packed TEXT NOT NULL);
CREATE TABLE erased_groups (
    item TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (item, hash)) WITHOUT ROWID;
CREATE TABLE templates (item TEXT PRIMARY KEY);
CREATE TABLE releases (version TEXT PRIMARY KEY, labels_digest TEXT NOT NULL);
UPDATE rounds SET settings = json_set(settings, '$.crowd', 'mturk') WHERE via = 'mturk';
"""


def _format_3(db: sqlite3.Connection) -> None:
    """Give all that was in the table ``checkpoints``, as JSON, a table of its own."""
    for statement in _FORMAT_3.split(";\n"):
        db.execute(statement)
    for key, text in db.execute("SELECT key, value FROM checkpoints ORDER BY key").fetchall():
        table, rows = _typed_rows(key, json.loads(text))
        for row in rows:
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    db.execute("DROP TABLE checkpoints")


def _typed_rows(key: str, value: Any) -> tuple[str, list[Sequence[object]]]:
    match key.split("/", 2):
        case ["places", round_]:
            listed = {who: [one] if isinstance(one, str) else one for who, one in value.items()}
            return "places", [(round_, who, one) for who, own in listed.items() for one in own]
        case ["sheets", round_, who]:
            return "sheets", [(round_, who, end) for end in value]
        case ["project", round_, who]:
            facts = [value[name] for name in ("id", "tasks", "sent", "pulled")]
            return "studio_projects", [(round_, who, *facts)]
        case ["users", round_]:
            return "studio_users", [(round_, *user) for user in value.items()]
        case ["rate", round_]:
            return "pay_rates", [(round_, *value)]
        case ["withdrawn"]:
            return "barred", [(hashed, item) for hashed, items in value.items() for item in items]
        case ["deleted-posts", hashed]:
            return "deleted_posts", [(hashed, value)]
        case ["placement", "erased-groups"]:
            return "erased_groups", value
        case ["placement", "templates"]:
            return "templates", [(item,) for item in value]
        case ["placement", "versions"]:
            return "releases", list(value.items())
    return "facts", [(key.removeprefix("placement/"), json.dumps(value))]


_FORMAT_4 = """
-- A written answer can quote a text that is withdrawn later, and must then be blanked.
DROP TRIGGER submissions_fixed;
CREATE TRIGGER submissions_fixed
    BEFORE UPDATE OF round, item, annotator, status, reason, source_id, submitted_at ON submissions
    BEGIN SELECT RAISE(ABORT, 'submissions are append-only'); END;
CREATE TRIGGER submissions_answers_fixed BEFORE UPDATE OF answers ON submissions
    WHEN NOT instr(NEW.answers, '[withdrawn]')
    BEGIN SELECT RAISE(ABORT, 'submissions are append-only'); END;
DROP TRIGGER rulings_fixed;
CREATE TRIGGER rulings_fixed BEFORE UPDATE OF item, question, adjudicator ON rulings
    BEGIN SELECT RAISE(ABORT, 'rulings are append-only'); END;
CREATE TRIGGER rulings_label_fixed BEFORE UPDATE OF label ON rulings
    WHEN NOT instr(coalesce(NEW.label, ''), '[withdrawn]')
    BEGIN SELECT RAISE(ABORT, 'rulings are append-only'); END;
DROP TRIGGER known_labels_fixed;
CREATE TRIGGER known_labels_fixed BEFORE UPDATE OF item, kind, source, question ON known_labels
    BEGIN SELECT RAISE(ABORT, 'known_labels are append-only'); END;
CREATE TRIGGER known_labels_labels_fixed BEFORE UPDATE OF labels ON known_labels
    WHEN NOT instr(NEW.labels, '[withdrawn]')
    BEGIN SELECT RAISE(ABORT, 'known_labels are append-only'); END;
"""


def _format_4(db: sqlite3.Connection) -> None:
    for statement in _FORMAT_4.split(";\n"):
        db.execute(statement)


_FORMAT_5 = """
CREATE TABLE web_links (
    secret TEXT PRIMARY KEY,
    round INTEGER REFERENCES rounds, annotator TEXT REFERENCES annotators,  -- null: the curator's
    revoked INTEGER NOT NULL DEFAULT 0);
CREATE INDEX submissions_by_item ON submissions (item);
"""


def _format_5(db: sqlite3.Connection) -> None:
    for statement in _FORMAT_5.split(";\n"):
        db.execute(statement)


_FORMAT_6 = """
-- The curator has said whether this is a model or a person, so the name is no longer doubted.
ALTER TABLE annotators ADD COLUMN kind_is_stated INTEGER NOT NULL DEFAULT 0;
CREATE TABLE models (
    annotator TEXT PRIMARY KEY REFERENCES annotators,
    source TEXT NOT NULL,  -- a JSON object that says how to ask it, and never holds a key
    setup TEXT NOT NULL);
CREATE TABLE model_answers (
    annotator TEXT NOT NULL REFERENCES annotators,
    setup TEXT NOT NULL,  -- a hash of the id, prompt and settings. That in `models` is in force
    item TEXT NOT NULL REFERENCES items, question TEXT NOT NULL,
    label TEXT, status TEXT NOT NULL, trained_on INTEGER NOT NULL,
    model_id TEXT NOT NULL, prompt TEXT NOT NULL, settings TEXT NOT NULL,
    recorded_at INTEGER NOT NULL,
    PRIMARY KEY (annotator, setup, item, question)) WITHOUT ROWID;
"""


def _format_6(db: sqlite3.Connection) -> None:
    for statement in _FORMAT_6.split(";\n"):
        db.execute(statement)


_FORMAT_7 = """
ALTER TABLE releases ADD COLUMN rows_digest TEXT NOT NULL DEFAULT '';
-- A JSON object: for each question and rule, its kind and its labels in the order of their numbers.
ALTER TABLE releases ADD COLUMN labels TEXT NOT NULL DEFAULT '{}';
CREATE TABLE withdrawals (
    item TEXT PRIMARY KEY REFERENCES items, reason TEXT NOT NULL,
    releases TEXT NOT NULL,  -- a JSON array of the versions that held or quoted the text
    recorded_at INTEGER NOT NULL);
CREATE TABLE forgotten (
    stand_in TEXT PRIMARY KEY,  -- a keyed hash of one of the person's names
    pseudonym TEXT,  -- theirs in earlier releases. Null where their votes were kept
    effect TEXT,  -- a JSON object of votes and agreement. Null for their other names
    recorded_at INTEGER NOT NULL);
"""


def _format_7(db: sqlite3.Connection) -> None:
    for statement in _FORMAT_7.split(";\n"):
        db.execute(statement)


_FORMAT_8 = """
CREATE TABLE participants (
    round INTEGER NOT NULL REFERENCES rounds, annotator TEXT NOT NULL REFERENCES annotators,
    session TEXT NOT NULL, consented_at INTEGER NOT NULL, ending TEXT, ended_at INTEGER,
    status TEXT, is_void INTEGER NOT NULL,
    PRIMARY KEY (round, annotator));
-- Null is an exclusion from every round.
ALTER TABLE exclusions ADD COLUMN round INTEGER REFERENCES rounds;
"""


def _format_8(db: sqlite3.Connection) -> None:
    for statement in _FORMAT_8.split(";\n"):
        db.execute(statement)


_FORMAT_9 = """
CREATE TABLE attribute_erasures (
    id INTEGER PRIMARY KEY, annotator TEXT NOT NULL REFERENCES annotators,
    erased INTEGER NOT NULL,  -- 0 where the curator stored them again
    recorded_at INTEGER NOT NULL);
-- Keyed hashes of the words of forgotten names that stand in other people's written answers.
CREATE TABLE forgotten_words (hash TEXT PRIMARY KEY) WITHOUT ROWID;
-- Where items were released that a restored backup does not have.
CREATE TABLE lost_splits (
    item TEXT NOT NULL, split TEXT NOT NULL, version TEXT NOT NULL,
    PRIMARY KEY (item, split)) WITHOUT ROWID;
"""


def _format_9(db: sqlite3.Connection) -> None:
    for statement in _FORMAT_9.split(";\n"):
        db.execute(statement)


STEPS: Sequence[Step] = (
    _format_1,
    _format_2,
    _format_3,
    _format_4,
    _format_5,
    _format_6,
    _format_7,
    _format_8,
    _format_9,
)


def stored_format(db: sqlite3.Connection, path: Path) -> int:
    """Return the store's format version, refusing one that this Tercet cannot read."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(STEPS):
        raise StudyError(
            f"The study has format {version}, and this Tercet reads up to format {len(STEPS)}.",
            "Upgrade Tercet to open it. The study was not changed.",
            path=path,
        )
    return version


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Bring the store to the current format. Call it inside a write transaction."""
    start = stored_format(db, path)
    for number, step in enumerate(STEPS[start:], start + 1):
        step(db)
        db.execute(f"PRAGMA user_version = {number}")
