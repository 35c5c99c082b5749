"""What a round needs from the way in which it reaches its annotators."""

import ipaddress
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import pandas as pd

from tercet.annotation.rounds.intake import Work
from tercet.annotation.rounds.ledger import Ledger
from tercet.annotation.rounds.request import Request
from tercet.core.items import Item
from tercet.core.text import normalise, person_key
from tercet.study.folder import Study
from tercet.study.records.participants import Call
from tercet.study.records.rounds import Assignment, Plan, Round


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Delivery:
    """Each account's links or files, in the form that `Channel.locate` takes."""

    places: Mapping[str, Sequence[str]]
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Returned:
    """The work in one file. `notes` says what else in it the curator should know of."""

    work: list[Work]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Pulled:
    """The number of new submissions. `notes` names what was not stored as it was given."""

    new: int = 0
    notes: Sequence[str] = ()


class Channel(Protocol):
    """How work is checked, delivered, collected and erased. Subclass it for the defaults.

    Attributes:
        name: what ``--via`` takes, and what a round records.
        kinds: the names of the question kinds that it can ask.
        knows_team: its annotators are named beforehand, so work can be moved between them.
        is_pulled: `pull` fetches its work. Otherwise the work comes back as files.
        is_live: its work is in the study as soon as it is given, so there is no way back to take.
        how_to_send: what the curator does once a round is open.
        keeps_of_people: a sentence on what it holds of a person that `forget` cannot reach.
    """

    name: str
    kinds: frozenset[str]
    knows_team: bool = True
    is_pulled: bool = False
    is_live: bool = False
    how_to_send: str = ""
    keeps_of_people: str = ""

    def checked_team(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return the names as its accounts are spelt, each once, or refuse them."""
        return tuple({person_key(one): normalise(one) for one in names if one.strip()}.values())

    def check(self, study: Study, items: Mapping[str, Item]) -> None:
        """Refuse what it could not deliver. This is called before anything is recorded."""
        return

    def is_blind(self, study: Study) -> bool:
        """Tell whether it would keep the annotators of a new round from each other's answers."""
        return True

    def was_blind(self, round_: Round) -> bool:
        return True

    def set_open(self, study: Study, ledger: Ledger, is_open: bool) -> None:
        """Stop taking answers, or take them again, where a server must be told."""
        return

    def make_call(self, study: Study, request: Request, plans: Sequence[Plan]) -> Call | None:
        """Return the terms on which strangers take the planned work, if it has no named team."""
        return None

    def deliver(self, study: Study, ledger: Ledger, *, rebuild: bool) -> Delivery:
        """Hand out whatever is owed and has not gone out. It must be safe to repeat.

        Args:
            rebuild: also make again what was delivered and has gone.
        """

    def locate(self, study: Study, place: str) -> str:
        """Write a place out in full. The study and its server may have moved since delivery."""
        return place

    def notes(self, study: Study) -> list[str]:
        """Return what else the curator needs in order to send the work out."""
        return []

    def pull(self, study: Study, ledger: Ledger, *, full: bool) -> Pulled:
        """Store the work that is new, through `take_in`."""
        return Pulled()

    def read_file(
        self, study: Study, path: Path, assignments: Mapping[str, Assignment]
    ) -> Returned | None:
        """Read a file of work on `assignments`, which are by uid. Return None for other files."""
        return None

    def import_report(self, study: Study, path: Path) -> list[str] | None:
        """Store a platform's report on its workers, and describe it. None for other files."""
        return None

    def summary(self, study: Study, ledger: Ledger) -> list[str]:
        """Return what a round's status should say besides."""
        return []

    def check_finished(self, study: Study, ledger: Ledger) -> None:
        """Refuse to close a round that owes no work, and still waits for something."""
        return

    def settle_pay(self, study: Study, ledger: Ledger, by_item: pd.DataFrame) -> pd.DataFrame:
        """Return the pay sheet of a closed round, given the one at its rate for each item."""
        return by_item

    def files_of(self, study: Study, round_: Round, account: str) -> list[Path]:
        """Return the files that it wrote for one person, which go when they are forgotten."""
        return []

    def edit_files(self, study: Study, round_: Round, edit: Callable[[str], str]) -> None:
        """Pass every text in the files that it wrote through `edit`."""
        return

    def erase_from_files(self, study: Study, round_: Round, items: set[str]) -> None:
        """Blank items in the files that it wrote. This is called while the study has the texts."""
        return

    def erase(self, study: Study, ledger: Ledger, items: set[str]) -> str:
        """Take withdrawn items, and quotations of them, out of all that it has delivered.

        Returns:
            A sentence on the copies that it cannot reach.
        """
