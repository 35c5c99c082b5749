"""Closing a round, and what it pays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.annotation.rounds.channel import Channel
from tercet.annotation.rounds.delivery import advance, pull
from tercet.annotation.rounds.follow_up import votes_on_offer
from tercet.annotation.rounds.ledger import Ledger, read_ledger
from tercet.annotation.rounds.own_files import amend_own_table, is_unedited, write_own_table
from tercet.annotation.rounds.progress import RoundStatus, describe_round
from tercet.core.errors import CheckFailed, InputError, counted
from tercet.core.submissions import ANSWERED, CONTROL, OVERWRITTEN, SKIPPED, in_force, standing_rows
from tercet.formats.tables import read_table
from tercet.formats.tables.reading import read_tables
from tercet.study.folder import Study
from tercet.study.records.deliveries import fix_pay_rate
from tercet.study.records.lineage import withdrawn_items
from tercet.study.records.quotations import withdrawn_texts
from tercet.study.records.rounds import Assignment, Plan, Round, round_folder, set_closed


def pay_per_item(study: Study) -> float:
    settings = study.settings.rounds
    if settings.pay_per_item is not None:
        return settings.pay_per_item
    return settings.pay_per_hour * settings.seconds_per_item / 3600


def estimate(study: Study, plans: Sequence[Plan | Assignment]) -> pd.DataFrame:
    """Return ``annotator``, ``items``, ``controls``, ``hours`` and ``cost`` for each person."""
    total = Counter(plan.account for plan in plans)
    controls = Counter(plan.account for plan in plans if plan.reason == CONTROL)
    seconds = study.settings.rounds.seconds_per_item
    return pd.DataFrame(
        {
            "annotator": account,
            "items": count - controls[account],
            "controls": controls[account],
            "hours": count * seconds / 3600,
            "cost": round(count * pay_per_item(study), 2),
        }
        for account, count in sorted(total.items())
    )


def work_done(ledger: Ledger) -> pd.DataFrame:
    """Return one submission for each assignment that was done, and so is paid.

    Skips are among them, so that the right to skip costs nothing, and so is work that a colleague
    overwrote. A retracted answer was never that person's.
    """
    records = ledger.submissions.records
    # By account: a person with two names has one vote on an item, and may have done it twice.
    kept = records.iloc[in_force(records)]
    last = kept.iloc[standing_rows(kept.assign(annotator=kept["account"]))]
    done = last[last["status"].isin([ANSWERED, SKIPPED])]
    overwritten = records[records["status"] == OVERWRITTEN]
    return pd.concat([done, overwritten]).drop_duplicates(["item", "account"])


def pay_sheet(ledger: Ledger, rate: float, currency: str) -> pd.DataFrame:
    """Return what each person is owed. Excluded annotators are paid too, and are marked."""
    rows = [
        (
            name,
            int((own["status"] != SKIPPED).sum()),
            int((own["status"] == SKIPPED).sum()),
            round(own["seconds"].sum(min_count=1) / 3600, 2),
            round(rate, 4),
            round(len(own) * rate, 2),
            currency,
            "excluded" if name in ledger.excluded else "",
        )
        for name, own in work_done(ledger).groupby("annotator", observed=True)
    ]
    columns = ["annotator", "answered", "skipped", "timed_hours", "rate", "pay", "currency", "note"]
    return pd.DataFrame(rows, columns=columns)


COMMENTS_FILE, PAY_FILE = "comments.csv", "pay.csv"


@dataclass(frozen=True)
class ClosedRound:
    """A frozen round. `pay` is also in the file `pay_sheet`."""

    status: RoundStatus
    pay: pd.DataFrame
    pay_sheet: Path
    warnings: list[str]


def close(
    study: Study, round_: Round, channel: Channel, *, force: bool, fetch: bool
) -> ClosedRound:
    """Read the round's work once more, freeze it, and write its pay sheet and comments."""
    warnings: list[str] = []
    if round_.is_open:
        if fetch:
            warnings += pull(study, round_, channel, full=True).notes
        if not force:
            if fetch:
                advance(study, round_, channel)
            ledger = read_ledger(study, round_)
            _require_finished(ledger, channel)
            channel.check_finished(study, ledger)
        if fetch:  # only now, as a failed closing must not turn anybody's answer away
            channel.set_open(study, read_ledger(study, round_), False)
            warnings += pull(study, round_, channel, full=False).notes
    path = round_folder(study, round_) / PAY_FILE
    try:
        with study.store.writing():  # the round stays as it was if a file may not be replaced
            closed = set_closed(study, round_, True)
            rate = fix_pay_rate(study, closed, pay_per_item(study), study.settings.rounds.currency)
            ledger = read_ledger(study, closed)
            _write_comments(study, ledger)
            pay = channel.settle_pay(study, ledger, pay_sheet(ledger, *rate))
            write_own_table(pay, path)
    except InputError:
        if round_.is_open and fetch:
            channel.set_open(study, read_ledger(study, round_), True)
        raise
    return ClosedRound(
        describe_round(study, closed, channel), pay, path, [*dict.fromkeys(warnings)]
    )


def _require_finished(ledger: Ledger, channel: Channel) -> None:
    if untaken := votes_on_offer(ledger):
        raise CheckFailed(
            f"Round {ledger.round.name} still needs {counted(untaken, 'vote')}.",
            "Add places to the study, or close the round as it is with --force.",
        )
    owing = {member.annotator: len(ledger.owed(member.account)) for member in ledger.members}
    if debts := [f"{name} owes {counted(n, 'item')}" for name, n in owing.items() if n]:
        wait = "Wait" if channel.is_pulled or channel.is_live else "Import the filled-in files"
        raise CheckFailed(
            f"Round {ledger.round.name} is not finished: {', '.join(debts)}.",
            f"{wait}, move the work with `tercet round reassign --remove NAME`, or close it as "
            "it is with --force.",
        )


def _write_comments(study: Study, ledger: Ledger) -> None:
    records = ledger.standing.records
    comments = records.loc[records["comment"] != "", ["item", "annotator", "status", "comment"]]
    path = round_folder(study, ledger.round) / COMMENTS_FILE
    if len(comments) or path.exists():
        write_own_table(comments, path)


def erase_withdrawn_comments(study: Study, ledger: Ledger) -> None:
    """Take what is said of withdrawn texts out of the round's comments, and keep any edits."""
    path = round_folder(study, ledger.round) / COMMENTS_FILE
    if is_unedited(path):
        _write_comments(study, ledger)
    elif path.exists() and not read_tables(path)[0].frame.empty:
        table = read_table(path)
        item, comment = table.column("item"), table.column("comment")
        after = table.frame.map(withdrawn_texts(study).blank)
        after.loc[after[item].isin(withdrawn_items(study)), comment] = ""
        if not after.astype(object).equals(table.frame.astype(object)):
            amend_own_table(after, path)
