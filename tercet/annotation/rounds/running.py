"""Keeping an open round going: pulling its work, and moving work between people."""

from collections.abc import Sequence
from dataclasses import dataclass

from tercet.annotation.rounds.delivery import (
    check_way,
    chosen_round,
    chosen_rounds,
    deliver,
    require_open,
    rounds_lock,
)
from tercet.annotation.rounds.follow_up import follow_up
from tercet.annotation.rounds.ledger import read_ledger
from tercet.annotation.rounds.opening import checked_team, vet_team
from tercet.annotation.studio.answers import pull_projects
from tercet.annotation.studio.client import connect
from tercet.annotation.studio.credentials import server_address
from tercet.core.errors import InputError, counted, listing
from tercet.core.submissions import count_non_votes
from tercet.core.text import person_key
from tercet.study.annotators import names_by_key
from tercet.study.assignments import add_members, mark_left, read_members
from tercet.study.folder import Study
from tercet.study.rounds import Round
from tercet.study.submissions import read_all_submissions


@dataclass(frozen=True)
class RoundUpdate:
    """What one command did to one round.

    Attributes:
        new: submissions that the study did not have.
        non_votes: all that the round holds and that is no vote, by reason.
        reassigned: skipped or abandoned items that went to somebody else.
        tie_breaks: further votes asked for in an adaptive round.
        unfilled: items for which nobody is left.
        places: each person's link or files.
    """

    name: str
    new: int
    non_votes: dict[str, int]
    reassigned: int
    tie_breaks: int
    unfilled: list[str]
    places: dict[str, str]
    warnings: list[str]


def fetch(study: Study, round_: Round, *, full: bool) -> int:
    """Store the new work on the server, if the round has one, and return its count."""
    if round_.via != "label-studio":
        return 0
    with connect(server_address(study)) as server:
        return pull_projects(study, read_ledger(study, round_), server, full=full)


def advance(study: Study, round_: Round, new: int = 0, *, rebuild: bool = False) -> RoundUpdate:
    """Assign and hand out the further work that the round's answers call for."""
    more = follow_up(study, round_)
    delivery = deliver(study, round_, rebuild=rebuild)
    warnings = list(delivery.warnings)
    if more.unfilled:
        mend = (
            "The next round takes them first."
            if round_.via == "mturk"
            else f"Add someone with `tercet round reassign {round_.name} --add NAME`."
        )
        warnings.append(
            f"Nobody is left to give the missing votes on {counted(len(more.unfilled), 'item')} "
            f"({listing(more.unfilled, 3)}). {mend}"
        )
    scheme = None if round_.kind == "adjudication" else study.scheme
    return RoundUpdate(
        name=round_.name,
        new=new,
        non_votes=count_non_votes(read_all_submissions(study, round_), scheme),
        reassigned=more.reassigned,
        tie_breaks=more.tie_breaks,
        unfilled=more.unfilled,
        places=delivery.places,
        warnings=warnings,
    )


def pull_round(study: Study, name: str | None = None, *, full: bool = False) -> list[RoundUpdate]:
    """Fetch new work from Label Studio, and reassign what was skipped. Safe at any time.

    Args:
        name: one round; by default every open one.
        full: read every task again, not only those that changed since the last pull.
    """
    with rounds_lock(study):
        rounds = chosen_rounds(study, name)
        rounds = [require_open(one) for one in rounds if name or one.is_open]
        updates = [advance(study, one, fetch(study, one, full=full)) for one in rounds]
    for one, update in zip(rounds, updates, strict=True):
        if one.via != "label-studio":
            update.warnings.append(
                f"Round {one.name} is not on Label Studio, so nothing was read. Its work comes "
                "back by `tercet import FILE`."
            )
    return updates


def rebuild_round(study: Study, name: str | None = None) -> RoundUpdate:
    """Make a round's deleted projects or files again, with the work that is still owed."""
    with rounds_lock(study):
        round_ = require_open(chosen_round(study, name))
        return advance(study, round_, fetch(study, round_, full=True), rebuild=True)


def reassign_round(
    study: Study, name: str | None = None, *, remove: Sequence[str] = (), add: Sequence[str] = ()
) -> RoundUpdate:
    """Change a round's team. What leavers have answered counts, and the rest goes to others."""
    with rounds_lock(study):
        round_ = require_open(chosen_round(study, name))
        if round_.kind != "labelling" or round_.via == "mturk":
            raise InputError(
                f"Round {round_.name} has no team that shares out items.",
                "Close it and open another.",
            )
        joining = checked_team(add, round_.via)
        warnings = vet_team(study, joining, allow_unqualified=False)
        names = names_by_key(study)
        accounts = {member.annotator: member.account for member in read_members(study, round_)}
        leaving = {person: accounts.get(names.get(person_key(person), "")) for person in remove}
        if strangers := [person for person, account in leaving.items() if account is None]:
            raise InputError(
                f"Round {round_.name} has no member {listing(strangers)}.",
                f"Its team is {listing(accounts, 30)}.",
            )
        check_way(study, round_.via)
        new = fetch(study, round_, full=False)
        with study.store.writing():
            returning = [accounts.get(names.get(person_key(one), ""), one) for one in joining]
            add_members(study, round_, returning)
            for account in filter(None, leaving.values()):
                mark_left(study, round_, account)
        update = advance(study, round_, new)
        ledger = read_ledger(study, round_)
        if idle := [one for one in returning if not ledger.by_account.get(person_key(one))]:
            warnings.append(
                f"There is no work yet for {listing(idle)}. A newcomer gets only what others skip "
                "or leave, and tie-breaks. --remove NAME moves all that someone owes."
            )
        update.warnings.extend(warnings)
        return update
