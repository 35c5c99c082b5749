"""The records of rounds: their documents, their members, and who was given what."""

import hmac
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from tercet.core.errors import InputError, listing
from tercet.core.scheme import Question, Scheme
from tercet.core.toml import parse_toml
from tercet.study.folder import Study, document_version, read_fact
from tercet.study.records.annotators import names_by_key, register_people
from tercet.study.records.quotations import withdrawn_texts
from tercet.study.store import now

IMPORTED_ROUND = "imported"


@dataclass(frozen=True)
class RoundKind:
    """What a round is for. Other code asks these attributes, and never compares the name.

    Attributes:
        is_assigned: Tercet handed out its work, so it has members, guidelines and an end.
        labels_items: its items are shared out among a team for their votes.
        tests_people: everybody gets the same controls, and passes or fails.
        gives_rulings: its answers are rulings, and no votes.
        next_step: what to do once it is closed.
    """

    name: str
    is_assigned: bool = True
    labels_items: bool = False
    tests_people: bool = False
    gives_rulings: bool = False
    next_step: str = ""


LABELLING = RoundKind(
    "labelling", labels_items=True, next_step="tercet agree, then tercet adjudicate"
)
QUALIFICATION = RoundKind("qualification", tests_people=True, next_step="tercet round open")
ADJUDICATION = RoundKind(
    "adjudication",
    gives_rulings=True,
    next_step="tercet adjudicate, for what the rulings raised, then tercet release VERSION",
)
IMPORTED = RoundKind("imported", is_assigned=False)
ROUND_KINDS = {kind.name: kind for kind in (LABELLING, QUALIFICATION, ADJUDICATION, IMPORTED)}


@dataclass(frozen=True)
class Round:
    """Items assigned to annotators under one version of the guidelines.

    Votes from files that belong to no round of Tercet's are in a round of the kind
    ``imported``, whose guidelines are unknown.
    """

    id: int
    name: str
    kind: RoundKind
    via: str
    scheme: str
    guidelines: str
    settings: Mapping[str, Any]
    opened_at: datetime
    closed_at: datetime | None

    @property
    def is_open(self) -> bool:
        return self.kind.is_assigned and self.closed_at is None

    @property
    def crowd(self) -> str | None:
        """The account that holds its assignments, where each stood for all of an item's workers."""
        return self.settings.get("crowd")

    @property
    def is_open_call(self) -> bool:
        """Its annotators come unannounced, and each takes a batch of the work that is vacant."""
        return "call" in self.settings

    @property
    def placeholders(self) -> list[str]:
        """The accounts for which an open call was planned. They left at once, vacating it all."""
        return list(self.settings["team"]) if self.is_open_call else []

    @property
    def test_items(self) -> list[str]:
        """The controls that an open call puts to everybody first."""
        return list(self.settings["call"]["test"]) if self.is_open_call else []


def _moment(microseconds: int) -> datetime:
    return datetime.fromtimestamp(microseconds / 1e6, UTC)


def read_rounds(study: Study) -> list[Round]:
    """Return every round, earliest first."""
    with study.store.reading() as db:
        rows = db.execute("SELECT * FROM rounds ORDER BY id").fetchall()
    return [
        Round(key, name, ROUND_KINDS[kind], via, scheme, guidelines, json.loads(settings),
              _moment(opened), _moment(closed) if closed else None)
        for key, name, kind, via, scheme, guidelines, settings, opened, closed in rows
    ]  # fmt: skip


def find_round(study: Study, name: str) -> Round:
    rounds = {one.name: one for one in read_rounds(study)}
    if name not in rounds:
        raise InputError(
            f"The study has no round {name!r}.", f"It has {listing(rounds) or 'none yet'}."
        )
    return rounds[name]


def add_round(
    study: Study, name: str, kind: RoundKind, via: str, settings: Mapping[str, object]
) -> Round:
    """Record a round, with the scheme and guidelines as they stand now."""
    with study.store.writing() as db:
        scheme = keep_document(study, "scheme", study.scheme_text)
        known = kind.is_assigned
        guidelines = keep_document(study, "guidelines", study.guidelines) if known else "unknown"
        db.execute(
            "INSERT INTO rounds VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (name, kind.name, via, scheme, guidelines, json.dumps(dict(settings)), now()),
        )
        return find_round(study, name)


def imported_round(study: Study, name: str = IMPORTED_ROUND) -> Round:
    """Return the round of this name for imported votes, making it if need be."""
    with study.store.writing():
        found = next((one for one in read_rounds(study) if one.name == name), None)
        if found and found.kind.is_assigned:
            raise InputError(
                f"Round {name!r} was opened by Tercet, and these votes are not from it.",
                "Give them another round with --round NAME.",
            )
        return found or add_round(study, name, IMPORTED, "file", {})


def set_closed(study: Study, round_: Round, closed: bool) -> Round:
    with study.store.writing() as db:
        query = "UPDATE rounds SET closed_at = ? WHERE id = ? AND (closed_at IS NULL) = ?"
        db.execute(query, (now() if closed else None, round_.id, closed))
        return find_round(study, round_.name)


def round_scheme(study: Study, round_: Round) -> Scheme:
    """Return the scheme as it stood when the round was opened, with the questions that it asks."""
    scheme = parse_toml(read_document(study, "scheme", round_.scheme), Scheme, study.store.path)
    return scheme.asking(round_.settings["ask"]) if round_.settings.get("ask") else scheme


def questions_asked(study: Study, round_: Round) -> list[Question]:
    """Return the questions of the present scheme that the round asks."""
    found = (study.scheme.find(one.name) for one in round_scheme(study, round_).questions)
    return [one for one in found if isinstance(one, Question)]


def round_folder(study: Study, round_: Round) -> Path:
    """Where the round's sheets and pay sheet go."""
    return study.path / "rounds" / round_.name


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
            [(round_.id, key) for key in register_people(study, names).values()],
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


def uid_maker(study: Study, round_: Round) -> Callable[[str, str, str], str]:
    """Return what gives an item, account and reason their uid, alike in every copy of the study."""
    key = f"{read_fact(study, 'secret')} {round_.opened_at.isoformat()}".encode()
    return lambda *parts: "u" + hmac.digest(key, "\0".join(parts).encode(), "sha256").hex()[:14]


def add_assignments(
    study: Study, round_: Round, plans: Iterable[Plan], *, restate: bool = False
) -> None:
    """Record assignments in the order in which their annotators will see them.

    Args:
        restate: where the account has the item already, it keeps its uid and takes the new reason.
    """
    update = " ON CONFLICT DO UPDATE SET reason = excluded.reason, replaces = excluded.replaces"
    with study.store.writing() as db:
        uid_of = uid_maker(study, round_)
        db.executemany(
            "INSERT INTO assignments VALUES (NULL, ?, ?, ?, ?, ?, ?)" + update * restate,
            (
                (round_.id, item, account, reason, uid_of(item, account, reason), replaces)
                for item, account, reason, replaces in plans
            ),
        )


def read_assignments(study: Study, round_: Round | None = None) -> list[Assignment]:
    """Return one round's assignments, or all, in the order in which they were made."""
    # The + keeps SQLite off the index, by which it would have to sort the rows again.
    where, parameters = ("WHERE +round = ?", [round_.id]) if round_ else ("", [])
    with study.store.reading() as db:
        rows = db.execute(f"SELECT * FROM assignments {where} ORDER BY id", parameters)
        return list(map(Assignment._make, rows))
