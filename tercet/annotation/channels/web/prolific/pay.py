"""What Prolific's participants are owed, and what their work came to an hour."""

import math
import re
from collections import Counter

import pandas as pd

from tercet.annotation.rounds.follow_up import vacancies
from tercet.annotation.rounds.ledger import Ledger
from tercet.annotation.rounds.own_files import remove_unedited, replacing_unedited
from tercet.core.errors import counted, listing
from tercet.core.submissions import ANSWERED, SKIPPED
from tercet.study.folder import Study
from tercet.study.records.participants import (
    Participant,
    call_of,
    median_minutes,
    read_participants,
)
from tercet.study.records.rounds import Round, round_folder
from tercet.study.store import now

UNKNOWN = "UNKNOWN"  # our status for ids that Prolific's export does not have
_UNPAID = (None, "REJECTED", UNKNOWN)
_REWARDED = ("APPROVED", "PARTIALLY APPROVED")
_MOST_APPROVALS, _MOST_BONUSES = 1000, 200  # lines that Prolific takes at once


def _handed_in(ledger: Ledger) -> pd.DataFrame:
    """Return the last answer or skip on each item, even where it no longer counts."""
    records = ledger.submissions.records
    records = records[records["status"].isin([ANSWERED, SKIPPED])]
    return records.drop_duplicates(["account", "item"], keep="last")


def unchecked(study: Study, ledger: Ledger) -> list[str]:
    """Return those who have worked, and whose submission no export has shown as ended."""
    worked = set(_handed_in(ledger)["account"])
    return [
        one.account
        for one in read_participants(study, ledger.round).values()
        if one.account in worked and one.status in (None, "RESERVED", "ACTIVE")
    ]


def _is_to_approve(one: Participant) -> bool:
    return one.ending == "finished" and one.status == "AWAITING REVIEW"


def _write_lists(study: Study, round_: Round, name: str, lines: list[str], most: int) -> list[str]:
    """Write as many files as Prolific's limit calls for, in place of the earlier ones."""
    folder = round_folder(study, round_)
    paths = []
    for number, start in enumerate(range(0, len(lines), most), 1):
        paths.append(folder / f"{name}{f'-{number}' if start else ''}.csv")
        with replacing_unedited(paths[-1]) as scratch:
            scratch.write_bytes(("\n".join(lines[start : start + most]) + "\n").encode())
    for old in sorted(set(folder.glob("*.csv")) - set(paths)):
        if re.fullmatch(rf"{name}(-\d+)?", old.stem):
            remove_unedited(old)
    return list(map(str, paths))


def write_approvals(study: Study, ledger: Ledger) -> list[str]:
    """List those who finished and await review. Returns what to tell the curator."""
    people = read_participants(study, ledger.round).values()
    sessions = [one.session for one in people if _is_to_approve(one)]
    paths = _write_lists(study, ledger.round, "approve", sessions, _MOST_APPROVALS)
    lines = [f"To approve {len(sessions):,}, give Prolific {', '.join(paths)}"] if paths else []
    waiting = (one for one in people if one.status == "AWAITING REVIEW")
    if early := [one.session for one in waiting if not _is_to_approve(one)]:
        lines.append(f"These await review, and finished no batch: {listing(early, 20)}.")
    return lines


def pay_by_call(study: Study, ledger: Ledger, by_item: pd.DataFrame) -> pd.DataFrame:
    """Return the pay sheet, and write the lists for Prolific.

    Those who finished get the reward. Others get a bonus for each item that they handed in.
    """
    call, rows, bonuses = call_of(ledger.round), [], []
    work = dict(list(_handed_in(ledger).groupby("account", observed=True)))
    for one in read_participants(study, ledger.round).values():
        if (own := work.get(one.account)) is None:
            continue
        if _is_to_approve(one) or one.status in _REWARDED:
            pay, how = call.reward, "reward"
        elif one.status in _UNPAID or one.status in ("RESERVED", "ACTIVE"):
            pay, how = 0.0, "not paid"
        else:
            pay, how = round(len(own) * call.rate, 2), "bonus"
            bonuses += [f"{one.account},{pay:.2f}"] if pay else []  # in whole currency
        skipped, hours = int((own["status"] == SKIPPED).sum()), own["seconds"].sum() / 3600
        note = f"{how}: {one.ending or 'working'}, {(one.status or 'unconfirmed').lower()}"
        counts = (one.account, len(own) - skipped, skipped, round(hours, 2))
        rows.append((*counts, round(call.rate, 4), pay, call.currency, note))
    write_approvals(study, ledger)
    _write_lists(study, ledger.round, "bonuses", bonuses, _MOST_BONUSES)
    return pd.DataFrame(rows, columns=by_item.columns)


def summary(study: Study, ledger: Ledger) -> list[str]:
    call, people = call_of(ledger.round), list(read_participants(study, ledger.round).values())
    late = [one.account for one in people if one.is_overdue(call, now())]
    endings = Counter("out of time" if p.account in late else p.ending or "working" for p in people)
    counts = ", ".join(f"{ending} {n:,}" for ending, n in endings.most_common())
    lines = [f"Participants: {counts or 'none yet'}."]
    if minutes := median_minutes(people):
        hourly = call.reward * 60 / minutes
        lines.append(
            f"The median time is {minutes:.1f} minutes, for an estimate of {call.minutes}. The "
            f"reward of {call.reward:.2f} comes to {hourly:,.2f} {call.currency} an hour."
        )
    waiting = Counter(one.item for one in vacancies(ledger))
    waiting.update(one.item for account in late for one in ledger.owed(account))
    if waiting and ledger.round.is_open:
        places = max(math.ceil(waiting.total() / call.batch), *waiting.values())
        lines.append(f"The votes that nobody has taken need {counted(places, 'more place')}.")
    return lines
