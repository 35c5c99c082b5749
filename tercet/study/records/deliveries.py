"""The records of what a round has handed out, and of what it pays."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

from tercet.study.folder import Study
from tercet.study.records.annotators import forgotten_among
from tercet.study.records.rounds import Round


def save_places(study: Study, round_: Round, places: Mapping[str, Sequence[str]]) -> None:
    """Remember each account's links or files, in place of the earlier ones."""
    rows = [(round_.id, account, place) for account, own in places.items() for place in own]
    with study.store.writing() as db:
        if rows != db.execute("SELECT * FROM places WHERE round = ?", (round_.id,)).fetchall():
            db.execute("DELETE FROM places WHERE round = ?", (round_.id,))
            db.executemany("INSERT INTO places VALUES (?, ?, ?)", rows)


def read_places(study: Study, round_: Round) -> dict[str, list[str]]:
    places: dict[str, list[str]] = {}
    with study.store.reading() as db:
        query = "SELECT annotator, place FROM places WHERE round = ? ORDER BY rowid"
        for account, place in db.execute(query, (round_.id,)):
            places.setdefault(account, []).append(place)
    return places


def read_sheet_ends(study: Study, round_: Round, account: str) -> list[int]:
    """Return the id of the last assignment on each of a person's sheets."""
    query = "SELECT last_assignment FROM sheets WHERE round = ? AND annotator = ? ORDER BY 1"
    with study.store.reading() as db:
        return [end for (end,) in db.execute(query, (round_.id, account))]


def end_sheet(study: Study, round_: Round, account: str, assignment: int) -> None:
    """Start a sheet that ends with this assignment, unless an earlier sheet holds it."""
    with study.store.writing() as db:
        if assignment > max(read_sheet_ends(study, round_, account), default=0):
            db.execute("INSERT INTO sheets VALUES (?, ?, ?)", (round_.id, account, assignment))


@dataclass(frozen=True)
class ProjectState:
    """What was last known of one annotator's project in Label Studio.

    Attributes:
        tasks: the number of tasks in it.
        sent: the id of the last assignment that was put in it.
        pulled: the server's time at the last pull, in ISO form.
    """

    id: int
    tasks: int = 0
    sent: int = 0
    pulled: str | None = None


def read_project(study: Study, round_: Round, account: str) -> ProjectState | None:
    query = "SELECT project, tasks, sent, pulled FROM studio_projects WHERE round = ?"
    with study.store.reading() as db:
        row = db.execute(f"{query} AND annotator = ?", (round_.id, account)).fetchone()
    return ProjectState(*row) if row else None


def save_project(study: Study, round_: Round, account: str, state: ProjectState) -> None:
    with study.store.writing() as db:
        query = "INSERT OR REPLACE INTO studio_projects VALUES (?, ?, ?, ?, ?, ?)"
        db.execute(query, (round_.id, account, *astuple(state)))


def save_studio_users(study: Study, round_: Round, emails: Mapping[str, str]) -> None:
    """Remember the address behind each user number, since exports hold only the numbers."""
    with study.store.writing() as db:
        db.execute("DELETE FROM studio_users WHERE round = ?", (round_.id,))
        hidden = forgotten_among(study, emails.values())  # the server may still have the account
        rows = ((round_.id, number, hidden.get(one, one)) for number, one in emails.items())
        db.executemany("INSERT INTO studio_users VALUES (?, ?, ?)", rows)


def read_studio_users(study: Study, round_: Round) -> dict[str, str]:
    with study.store.reading() as db:
        query = "SELECT number, email FROM studio_users WHERE round = ?"
        return dict(db.execute(query, (round_.id,)))


def fix_pay_rate(study: Study, round_: Round, rate: float, currency: str) -> tuple[float, str]:
    """Return the round's pay for an item. The first call fixes it, whatever is set later."""
    with study.store.writing() as db:
        db.execute("INSERT OR IGNORE INTO pay_rates VALUES (?, ?, ?)", (round_.id, rate, currency))
        query = "SELECT rate, currency FROM pay_rates WHERE round = ?"
        fixed, unit = db.execute(query, (round_.id,)).fetchone()
    return fixed, unit


def read_pay_rates(study: Study) -> dict[int, tuple[float, str]]:
    """Return the pay for an item, and its currency, in each round that has been closed."""
    with study.store.reading() as db:
        return {key: (rate, unit) for key, rate, unit in db.execute("SELECT * FROM pay_rates")}
