"""Hands a round's work out through its channel, at its start and as answers call for more."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from tercet.annotation.rounds.channel import Channel, Pulled
from tercet.annotation.rounds.follow_up import follow_up
from tercet.annotation.rounds.ledger import read_ledger
from tercet.core.errors import counted, listing
from tercet.core.votes import count_non_votes
from tercet.study.folder import Study
from tercet.study.records.deliveries import read_places, save_places
from tercet.study.records.rounds import Round
from tercet.study.records.submissions import read_all_submissions
from tercet.study.store import one_command

_LOCK_SECONDS = 120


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


def rounds_lock(study: Study) -> AbstractContextManager[None]:
    """Servers and files have no transactions, so one command at a time may change them."""
    lock_file, doing = study.path / "rounds" / ".lock", "working on this study's rounds"
    return one_command(lock_file, doing, wait_seconds=_LOCK_SECONDS, reentrant=True)


def deliver(study: Study, round_: Round, channel: Channel, *, rebuild: bool = False) -> list[str]:
    """Make whatever is missing of the round's projects or files. Returns the warnings."""
    delivery = channel.deliver(study, read_ledger(study, round_), rebuild=rebuild)
    save_places(study, round_, delivery.places)
    return delivery.warnings


def located_places(study: Study, round_: Round, channel: Channel) -> dict[str, str]:
    """Return each account's link or files, where they are now."""
    return {
        account: ", ".join(channel.locate(study, place) for place in places)
        for account, places in read_places(study, round_).items()
    }


def pull(study: Study, round_: Round, channel: Channel, *, full: bool) -> Pulled:
    """Store the new work that the channel can fetch."""
    if not channel.is_pulled:
        return Pulled()
    return channel.pull(study, read_ledger(study, round_), full=full)


def advance(
    study: Study, round_: Round, channel: Channel, new: int = 0, *, rebuild: bool = False
) -> RoundUpdate:
    """Assign and hand out the further work that the round's answers call for."""
    more = follow_up(study, round_)
    warnings = deliver(study, round_, channel, rebuild=rebuild)
    if more.unfilled:
        mend = (
            "The next round takes them first."
            if not channel.knows_team
            else f"Add someone with `tercet round reassign {round_.name} --add NAME`."
        )
        warnings.append(
            f"Nobody is left to give the missing votes on {counted(len(more.unfilled), 'item')} "
            f"({listing(more.unfilled, 3)}): the others have seen them, or are flagged. {mend}"
        )
    scheme = None if round_.kind.gives_rulings else study.scheme
    return RoundUpdate(
        name=round_.name,
        new=new,
        non_votes=count_non_votes(read_all_submissions(study, round_), scheme),
        reassigned=more.reassigned,
        tie_breaks=more.tie_breaks,
        unfilled=more.unfilled,
        places=located_places(study, round_, channel),
        warnings=warnings,
    )
