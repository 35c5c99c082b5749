"""Hands a round's work to its annotators, in the way that the round was opened with."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

from tercet.annotation.offline.mturk import deliver_mturk
from tercet.annotation.offline.sheets import deliver_sheets
from tercet.annotation.rounds.ledger import read_ledger
from tercet.annotation.studio.client import connect
from tercet.annotation.studio.credentials import local_address, read_secrets, server_address
from tercet.annotation.studio.projects import PROJECTS, deliver_projects
from tercet.core.errors import InputError
from tercet.study.folder import Study
from tercet.study.locks import one_command
from tercet.study.memory import read_checkpoint, save_checkpoint
from tercet.study.rounds import Round, find_round, read_rounds

_LOCK_SECONDS = 120
_OFFLINE = {"sheets": deliver_sheets, "mturk": deliver_mturk}


@dataclass(frozen=True)
class Delivery:
    """The link or the files for each account."""

    places: dict[str, str]
    warnings: list[str]


def rounds_lock(study: Study) -> AbstractContextManager[None]:
    """Servers and files have no transactions, so one command at a time may change them."""
    lock_file, doing = study.path / "rounds" / ".lock", "working on this study's rounds"
    return one_command(lock_file, doing, wait_seconds=_LOCK_SECONDS, reentrant=True)


def check_way(study: Study, via: str) -> None:
    """Fail on a wrong token or a server that is down, before anything is recorded."""
    if via == "label-studio":
        with connect(server_address(study)) as server:
            server.users()


def deliver(study: Study, round_: Round, *, rebuild: bool = False) -> Delivery:
    """Make whatever is missing of the round's projects or files."""
    ledger, warnings = read_ledger(study, round_), list[str]()
    places: Mapping[str, str | list[str]]
    if round_.via == "label-studio":
        with connect(server_address(study)) as server:
            places, warnings = deliver_projects(study, ledger, server, rebuild=rebuild)
    else:
        places = {
            account: [path.relative_to(study.path).as_posix() for path in paths]
            for account, paths in _OFFLINE[round_.via](study, ledger).items()
        }
    save_checkpoint(study, f"places/{round_.id}", places)
    return Delivery(read_places(study, round_), warnings)


def read_places(study: Study, round_: Round) -> dict[str, str]:
    """Return each account's link or files, where the study and its own server now are."""
    places = read_checkpoint(study, f"places/{round_.id}") or {}
    return {account: _in_full(study, place) for account, place in places.items()}


def _in_full(study: Study, place: str | list[str]) -> str:
    if isinstance(place, list):
        return ", ".join(str(study.path / path) for path in place)
    if place.startswith(PROJECTS) and "url" in (local := read_secrets(study)):
        return local_address(local).public_url + place
    return place


def chosen_rounds(study: Study, name: str | None) -> list[Round]:
    """Return the named round, or else the open ones, or else the last one."""
    if name is not None:
        rounds = [find_round(study, name)]
        if rounds[0].kind == "imported":
            raise InputError(
                f"Round {name!r} holds imported votes, and has no assignments.",
                "See its agreement with `tercet agree`.",
            )
        return rounds
    rounds = [one for one in read_rounds(study) if one.kind != "imported"]
    if not rounds:
        raise InputError("The study has no rounds.", "Start one with `tercet round open`.")
    return [one for one in rounds if one.is_open] or rounds[-1:]


def chosen_round(study: Study, name: str | None) -> Round:
    first, *others = chosen_rounds(study, name)
    if others:
        names = ", ".join(one.name for one in (first, *others))
        raise InputError(f"Several rounds are open: {names}.", "Name one after the command.")
    return first


def require_open(round_: Round) -> Round:
    if not round_.is_open:
        raise InputError(
            f"Round {round_.name} is closed.", f"Run `tercet round reopen {round_.name}` first."
        )
    return round_
