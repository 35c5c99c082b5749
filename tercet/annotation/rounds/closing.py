"""Closing a round, with its pay sheet."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.annotation.offline.mturk import write_qualified_workers
from tercet.annotation.rounds.delivery import chosen_round, rounds_lock
from tercet.annotation.rounds.ledger import Ledger, read_ledger
from tercet.annotation.rounds.pay import pay_per_item, pay_sheet
from tercet.annotation.rounds.progress import RoundStatus, describe_round
from tercet.annotation.rounds.running import advance, fetch
from tercet.core.errors import CheckFailed, counted
from tercet.core.tables import write_table
from tercet.study.folder import Study
from tercet.study.memory import read_checkpoint, save_checkpoint
from tercet.study.rounds import round_folder, set_closed

COMMENTS_FILE = "comments.csv"


@dataclass(frozen=True)
class ClosedRound:
    """A frozen round. `pay` is also in the file `pay_sheet`."""

    status: RoundStatus
    pay: pd.DataFrame
    pay_sheet: Path


def close_round(
    study: Study, name: str | None = None, *, force: bool = False, pull: bool = True
) -> ClosedRound:
    """Pull everything once more, freeze the round, and write its pay sheet and comments.

    Args:
        force: close although work is still owed. The next round takes those items first.
        pull: set it to False where the server is gone for good.
    """
    with rounds_lock(study):
        round_ = chosen_round(study, name)
        if round_.is_open:
            if pull:
                fetch(study, round_, full=True)
            if not force:
                if pull:
                    advance(study, round_)
                _require_finished(read_ledger(study, round_))
        with study.store.writing():
            round_, key = set_closed(study, round_, True), f"rate/{round_.id}"
            # The first closing fixes the rate, so that a later round's cannot change this pay.
            rate = read_checkpoint(study, key) or [
                pay_per_item(study),
                study.settings.rounds.currency,
            ]
            save_checkpoint(study, key, rate)
            ledger = read_ledger(study, round_)
        pay = pay_sheet(ledger, *rate)
        folder = round_folder(study, round_)
        write_table(pay, folder / "pay.csv", private=True, own_file=True)
        write_comments(study, ledger)
        if round_.kind == "qualification" and round_.via == "mturk":
            write_qualified_workers(study, folder)
    return ClosedRound(describe_round(study, round_), pay, folder / "pay.csv")


def _require_finished(ledger: Ledger) -> None:
    owing = {member.annotator: len(ledger.owed(member.account)) for member in ledger.members}
    if debts := [f"{name} owes {counted(n, 'item')}" for name, n in owing.items() if n]:
        wait = "Wait" if ledger.round.via == "label-studio" else "Import the filled-in files"
        raise CheckFailed(
            f"Round {ledger.round.name} is not finished: {', '.join(debts)}.",
            f"{wait}, move the work with `tercet round reassign --remove NAME`, or close it as "
            "it is with --force.",
        )


def write_comments(study: Study, ledger: Ledger) -> None:
    records = ledger.standing.records
    comments = records.loc[records["comment"] != "", ["item", "annotator", "status", "comment"]]
    path = round_folder(study, ledger.round) / COMMENTS_FILE
    if len(comments) or path.exists():
        write_table(comments, path, private=True, own_file=True)


def reopen_round(study: Study, name: str) -> RoundStatus:
    """Let a closed round take work again, such as a sheet that came late."""
    with rounds_lock(study):
        return describe_round(study, set_closed(study, chosen_round(study, name), False))
