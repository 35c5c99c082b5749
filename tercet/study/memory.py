"""What the study remembers between commands: its keys, documents, checkpoints and splits."""

import hmac
import json
from collections.abc import Mapping
from typing import Any

from tercet.core.text import person_key
from tercet.study.folder import Study, document_version
from tercet.study.quotations import withdrawn_texts

# An item that was ever given for evaluation must never be trained on.
SPLITS_BY_PRECEDENCE = ("test", "validation", "train")


def _fact(study: Study, key: str) -> str:
    with study.store.reading() as db:
        return str(db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()[0])


def study_id(study: Study) -> str:
    """A random id that tells this study's projects from another's on a shared server."""
    return _fact(study, "id")[:12]


def pseudonyms(study: Study, names: list[str]) -> dict[str, str]:
    """Return a stable pseudonym for each annotator, which only the study's secret key gives."""
    key = bytes.fromhex(_fact(study, "secret"))
    return {
        name: "a" + hmac.digest(key, person_key(name).encode(), "sha256").hex()[:10]
        for name in names
    }


def keep_document(study: Study, kind: str, content: str) -> str:
    """Keep this version of the scheme or guidelines, and return its version."""
    version = document_version(content)
    with study.store.writing() as db:
        kept = withdrawn_texts(study).blank(content)
        db.execute("INSERT OR IGNORE INTO documents VALUES (?, ?, ?)", (kind, version, kept))
    return version


def read_document(study: Study, kind: str, version: str) -> str:
    with study.store.reading() as db:
        query = "SELECT content FROM documents WHERE kind = ? AND version = ?"
        return str(db.execute(query, (kind, version)).fetchone()[0])


def read_checkpoint(study: Study, key: str) -> Any:
    """Return the JSON value saved under a key, or None."""
    with study.store.reading() as db:
        row = db.execute("SELECT value FROM checkpoints WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else None


def save_checkpoint(study: Study, key: str, value: object) -> None:
    """Save a JSON value under a key. None removes the key."""
    with study.store.writing() as db:
        if value is None:
            db.execute("DELETE FROM checkpoints WHERE key = ?", (key,))
        else:
            db.execute(
                "INSERT INTO checkpoints VALUES (?, ?) ON CONFLICT (key) "
                "DO UPDATE SET value = excluded.value WHERE value != excluded.value",
                (key, json.dumps(value, sort_keys=True)),
            )


def remember_splits(study: Study, splits: Mapping[str, str], given_by: str) -> None:
    """Remember each item's split, and who gave it: ``imported``, or a release's version."""
    with study.store.writing() as db:
        db.executemany(
            "INSERT OR IGNORE INTO splits VALUES (?, ?, ?)",
            ((item, split, given_by) for item, split in sorted(splits.items())),
        )


def read_splits(study: Study, *, released_only: bool = False) -> dict[str, str]:
    """Return each item's remembered split. An item imported in two is in the evaluation one."""
    query = "SELECT item, split FROM splits WHERE split = ?"
    query += " AND given_by != 'imported'" if released_only else ""
    with study.store.reading() as db:
        return {
            item: name
            for split in reversed(SPLITS_BY_PRECEDENCE)
            for item, name in db.execute(query, (split,))
        }
