"""The records of an open call: a round whose annotators come unannounced, and take a batch each."""

import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tercet.core.toml import StrictModel
from tercet.study.folder import Study
from tercet.study.records.rounds import Round

_GRACE_MINUTES = 5  # so that the platform's clock runs out before ours

# Why somebody's part ended. Those who refuse consent are told so, and never recorded.
Ending = Literal["finished", "failed the test", "out of time", "no work left", "no consent"]


class Call(StrictModel):
    """The terms of an open call, which are fixed when its round opens.

    Attributes:
        batch: the items that each participant gets, without controls.
        test: the controls that each must pass first.
        controls: how many controls each answers, in the test and hidden in the batch.
        minutes: the estimate for all of it, and `allowed` the minutes that the platform allows.
        reward: the pay for finishing, and `rate` that for each item of somebody who did not.
        consent: the text to which they agree, in Markdown.
        about: optional questions on themselves, with the answers to choose from.
        codes: the completion code for each ending, and `exit_url` the address that takes one.
    """

    batch: int
    test: list[str]
    controls: int
    places: int
    minutes: int
    allowed: int
    reward: float
    rate: float
    currency: str
    consent: str
    about: dict[str, list[str]]
    codes: dict[str, str]
    exit_url: str


def call_of(round_: Round) -> Call:
    return Call.model_validate(round_.settings["call"])


class Participant(NamedTuple):
    """Somebody who consented.

    Attributes:
        session: the platform's id for their taking part. Only with it can they come back.
        ending: None while they work.
        status: what the platform's export last said of them.
        is_void: that status takes their work out of the votes.
    """

    account: str
    session: str
    consented_at: int
    ending: Ending | None = None
    ended_at: int | None = None
    status: str | None = None
    is_void: bool = False

    def is_overdue(self, call: Call, moment: int) -> bool:
        return (
            self.ending is None
            and moment - self.consented_at > (call.allowed + _GRACE_MINUTES) * 60_000_000
        )


def median_minutes(people: Sequence[Participant]) -> float | None:
    """From consent to the last answer, among those who finished and whose work stands."""
    taken = [
        (one.ended_at - one.consented_at) / 60_000_000
        for one in people
        if one.ending == "finished" and one.ended_at and not one.is_void
    ]
    return statistics.median(taken) if taken else None


def read_participants(study: Study, round_: Round) -> dict[str, Participant]:
    """Return them by account, in the order in which they came."""
    with study.store.reading() as db:
        rows = db.execute("SELECT * FROM participants WHERE round = ? ORDER BY rowid", (round_.id,))
        return {row[1]: Participant(*row[1:]) for row in rows}


def save_participant(study: Study, round_: Round, participant: Participant) -> None:
    with study.store.writing() as db:
        db.execute(
            "INSERT INTO participants VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "ending = excluded.ending, ended_at = excluded.ended_at, status = excluded.status, "
            "is_void = excluded.is_void",
            (round_.id, *participant),
        )


def with_void_work(study: Study, round_: Round) -> list[Participant]:
    """Return those who handed something in, and whose status takes it out of the votes."""
    with study.store.reading() as db:
        query = "SELECT DISTINCT annotator FROM submissions WHERE round = ?"
        worked = {account for (account,) in db.execute(query, (round_.id,))}
        people = read_participants(study, round_).values()
    return [one for one in people if one.is_void and one.account in worked]
