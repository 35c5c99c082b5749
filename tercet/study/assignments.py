"""The records of who is in a round, and who was given what."""

import secrets
from collections.abc import Iterable
from typing import NamedTuple

from tercet.study.annotators import names_by_key, register
from tercet.study.folder import Study
from tercet.study.rounds import Round


class Member(NamedTuple):
    account: str  # the name given to this round, as a key: in Label Studio, the e-mail address
    annotator: str  # the person behind it
    has_left: bool


class Plan(NamedTuple):
    """An assignment before it is recorded."""

    item: str
    account: str
    reason: str
    replaces: int | None = None


class Assignment(NamedTuple):
    id: int
    round: int
    item: str
    account: str
    reason: str
    uid: str  # all that the annotator sees of the item, apart from its text
    replaces: int | None


def add_members(study: Study, round_: Round, names: Iterable[str]) -> None:
    """Add people to a round, or bring back those who left it."""
    with study.store.writing() as db:
        db.executemany(
            "INSERT INTO members VALUES (?, ?, 0) "
            "ON CONFLICT DO UPDATE SET has_left = 0 WHERE has_left",
            [(round_.id, key) for key in register(study, names).values()],
        )


def mark_left(study: Study, round_: Round, account: str) -> None:
    with study.store.writing() as db:
        query = "UPDATE members SET has_left = 1 WHERE round = ? AND annotator = ? AND NOT has_left"
        db.execute(query, (round_.id, account))


def read_members(study: Study, round_: Round) -> list[Member]:
    with study.store.reading() as db:
        names = names_by_key(study)
        query = "SELECT annotator, has_left FROM members WHERE round = ? ORDER BY annotator"
        return [
            Member(key, names[key], bool(left)) for key, left in db.execute(query, (round_.id,))
        ]


def add_assignments(study: Study, round_: Round, plans: Iterable[Plan]) -> None:
    """Record assignments in the order in which their annotators will see them."""
    with study.store.writing() as db:
        db.executemany(
            "INSERT INTO assignments VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (
                (round_.id, item, account, reason, "u" + secrets.token_hex(7), replaces)
                for item, account, reason, replaces in plans
            ),
        )


def read_assignments(study: Study, round_: Round | None = None) -> list[Assignment]:
    """Return one round's assignments, or all, in the order in which they were made."""
    where, parameters = ("WHERE round = ?", [round_.id]) if round_ else ("", [])
    with study.store.reading() as db:
        rows = db.execute(f"SELECT * FROM assignments {where} ORDER BY id", parameters)
        return list(map(Assignment._make, rows))
