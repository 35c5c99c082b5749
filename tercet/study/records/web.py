"""The records behind Tercet's own page: its links, its address, and one answer at a time."""

import json
import secrets
from collections.abc import Mapping
from typing import NamedTuple

from tercet.study.folder import Study
from tercet.study.records.rounds import Assignment
from tercet.study.store import now

_SECRET_BYTES = 24


class Link(NamedTuple):
    """What a secret opens: one account's work in one round.

    With no account it opens that round's open call, and with no round either the curator's page.
    """

    secret: str
    round: int | None
    account: str | None
    is_revoked: bool


def add_link(study: Study, round_id: int | None, account: str | None) -> Link:
    # In hexadecimal, since mail programs leave a last - or _ out of a link.
    link = Link(secrets.token_hex(_SECRET_BYTES), round_id, account, False)
    with study.store.writing() as db:
        db.execute("INSERT INTO web_links VALUES (?, ?, ?, ?)", link)
    return link


def revoke_links(study: Study, round_id: int | None, account: str | None) -> None:
    with study.store.writing() as db:
        query = "UPDATE web_links SET revoked = 1 WHERE round IS ? AND annotator IS ?"
        db.execute(query, (round_id, account))


def find_link(study: Study, secret: str) -> Link | None:
    with study.store.reading() as db:
        row = db.execute("SELECT * FROM web_links WHERE secret = ?", (secret,)).fetchone()
    return Link(*row) if row else None


def read_links(study: Study, round_id: int | None) -> dict[str | None, Link]:
    """Return each account's newest link in a round, even if it is revoked."""
    with study.store.reading() as db:
        query = "SELECT * FROM web_links WHERE round IS ? ORDER BY rowid"
        return {row[2]: Link(*row) for row in db.execute(query, (round_id,))}


def read_address(study: Study) -> str | None:
    """Return the address at which the page was last served."""
    with study.store.reading() as db:
        row = db.execute("SELECT value FROM facts WHERE key = 'web address'").fetchone()
    return str(row[0]) if row else None


def save_address(study: Study, address: str) -> None:
    with study.store.writing() as db:
        db.execute("INSERT OR REPLACE INTO facts VALUES ('web address', ?)", (address,))


class Given(NamedTuple):
    """One submission on an assignment. Labels are in the spelling of the round's scheme."""

    status: str
    answers: Mapping[str, str]
    comment: str
    seconds: float | None = None
    submitted_at: int | None = None

    @property
    def says(self) -> tuple[str, Mapping[str, str], str]:
        """All of it but its times."""
        return self.status, self.answers, self.comment


def read_given(study: Study, assignment: Assignment) -> list[Given]:
    """Return all that was handed in on an assignment, earliest first."""
    query = (
        "SELECT status, answers, comment, seconds, submitted_at FROM submissions "
        "INDEXED BY submissions_by_item WHERE item = ? AND round = ? AND annotator = ? ORDER BY id"
    )
    with study.store.reading() as db:
        rows = db.execute(query, (assignment.item, assignment.round, assignment.account))
        return [Given(status, json.loads(answers), *rest) for status, answers, *rest in rows]


def append_given(study: Study, assignment: Assignment, given: Given) -> None:
    """Append a submission that is known to be news, and to quote no withdrawn text."""
    with study.store.writing() as db:
        db.execute(
            "INSERT INTO submissions (round, item, annotator, reason, status, answers, comment, "
            "seconds, submitted_at, source_id, file, recorded_at) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '', ?)",
            (
                assignment.round, assignment.item, assignment.account, assignment.reason,
                given.status, json.dumps(dict(given.answers), sort_keys=True), given.comment,
                given.seconds, given.submitted_at, assignment.uid, now(),
            ),
        )  # fmt: skip


def last_assignments(study: Study, count: int) -> list[Assignment]:
    """Return the assignments that were made last, in their order."""
    with study.store.reading() as db:
        rows = db.execute("SELECT * FROM assignments ORDER BY id DESC LIMIT ?", (count,))
        return list(map(Assignment._make, rows))[::-1]
