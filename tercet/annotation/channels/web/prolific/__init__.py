"""Prolific as a channel: an open call on Tercet's own page. It uses files, and no API key."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tercet.annotation.channels.web import Web
from tercet.annotation.channels.web.prolific.export import import_export
from tercet.annotation.channels.web.prolific.offer import make_call, study_file, write_study_file
from tercet.annotation.channels.web.prolific.pay import pay_by_call, summary, unchecked
from tercet.annotation.rounds.channel import Delivery
from tercet.annotation.rounds.ledger import Ledger
from tercet.annotation.rounds.request import Request
from tercet.core.errors import CheckFailed, InputError, counted
from tercet.study.folder import Study
from tercet.study.records.annotators import stand_ins
from tercet.study.records.participants import Call, call_of, read_participants, save_participant
from tercet.study.records.rounds import (
    Plan,
    Round,
    mark_left,
    read_members,
    read_rounds,
    round_folder,
)
from tercet.study.store import now


class Prolific(Web):
    name = "prolific"
    knows_team = False
    how_to_send = "keep tercet serve running, and create the study on Prolific from its file"
    keeps_of_people = (
        "Prolific keeps its own records of them, and so do its exports. The lists of approvals and "
        "bonuses are deleted, and `tercet round close ROUND` writes them again."
    )

    def checked_team(self, names: Sequence[str]) -> tuple[str, ...]:
        if names:
            raise InputError(
                "Prolific finds the annotators, so nobody can be named.",
                "Leave the names out, or use --via web.",
            )
        return ()

    def make_call(self, study: Study, request: Request, plans: Sequence[Plan]) -> Call:
        return make_call(study, request, plans)

    def deliver(self, study: Study, ledger: Ledger, *, rebuild: bool) -> Delivery:
        """Take back the batches that are overdue, and write the study file."""
        round_, call = ledger.round, call_of(ledger.round)
        with study.store.writing():
            for one in read_participants(study, round_).values():
                if one.is_overdue(call, now()):
                    late = one._replace(ending="out of time", ended_at=now())
                    save_participant(study, round_, late)
                    mark_left(study, round_, one.account)
        return Delivery({}, write_study_file(study, round_))

    def notes(self, study: Study) -> list[str]:
        own = (one for one in read_rounds(study) if one.is_open and one.via == self.name)
        files = [path for one in own if (path := study_file(study, one)).exists()]
        return [f"For `prolific study create -t`: {one}" for one in files] + super().notes(study)

    def summary(self, study: Study, ledger: Ledger) -> list[str]:
        return summary(study, ledger)

    def files_of(self, study: Study, round_: Round, account: str) -> list[Path]:
        theirs = (account, stand_ins(study, [account])[account])
        if not any(one.account in theirs for one in read_members(study, round_)):
            return []
        folder = round_folder(study, round_)
        return [*folder.glob("approve*.csv"), *folder.glob("bonuses*.csv")]

    def import_report(self, study: Study, path: Path) -> list[str] | None:
        rounds = [one for one in read_rounds(study) if one.via == self.name]
        return import_export(study, rounds, path) if rounds else None

    def check_finished(self, study: Study, ledger: Ledger) -> None:
        if people := unchecked(study, ledger):
            raise CheckFailed(
                f"Prolific has not confirmed {counted(len(people), 'participant')}, whose work "
                "may be returned, or under an id that it does not know.",
                "Download the study's demographic export and run `tercet import FILE`, or close "
                "the round as it is with --force.",
            )

    def settle_pay(self, study: Study, ledger: Ledger, by_item: pd.DataFrame) -> pd.DataFrame:
        return pay_by_call(study, ledger, by_item)
