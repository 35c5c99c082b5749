"""Amazon Mechanical Turk, which has closed. Rounds that went there still take their results."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tercet.annotation.rounds.channel import Channel, Delivery, Returned
from tercet.annotation.rounds.filled_rows import RowReader, tables_with_uids
from tercet.annotation.rounds.intake import Work
from tercet.annotation.rounds.ledger import Ledger
from tercet.core.errors import InputError
from tercet.core.submissions import ANSWERED
from tercet.core.toml import read_prose
from tercet.formats.tables import Table
from tercet.formats.votes.exports.mturk import read_assignment_facts
from tercet.study.folder import Study
from tercet.study.records.rounds import Assignment, Round, round_folder

_ITEMS_PER_HIT = 10


class MTurk(Channel):
    name = "mturk"
    kinds = frozenset()
    knows_team = False

    def checked_team(self, names: object) -> tuple[str, ...]:
        raise InputError(
            "MTurk closed on 30 September 2026, so no round can be opened there.",
            "Use another --via. The results of earlier batches can still be imported.",
        )

    def deliver(self, study: Study, ledger: Ledger, *, rebuild: bool) -> Delivery:
        return Delivery({})

    def read_file(
        self, study: Study, path: Path, assignments: Mapping[str, Assignment]
    ) -> Returned | None:
        if not (tables := tables_with_uids(path, "Input.uid_1")):
            return None
        reader = RowReader(study, assignments)
        return Returned([work for table in tables for work in _results(table, reader)])

    def files_of(self, study: Study, round_: Round, account: str) -> list[Path]:
        path = round_folder(study, round_) / "qualified-workers.csv"
        return [path] if path.exists() and account in read_prose(path).casefold() else []

    def erase(self, study: Study, ledger: Ledger, items: set[str]) -> str:
        folder = round_folder(study, ledger.round)
        for name in ("input.csv", "layout.html"):  # they cannot be published any more
            (folder / name).unlink(missing_ok=True)
        return (
            f"Round {ledger.round.name} went out via mturk: copies of its files outside {folder} "
            "still hold the text."
        )


def _results(table: Table, reader: RowReader) -> Iterator[Work]:
    """Yield each worker's submission on each of a HIT's items."""
    if not any(re.fullmatch(r"(?i)Answer\.[\w-]+_\d+", name) for name in table.frame):
        raise table.error(
            "These results do not have the fields of Tercet's layout.",
            "Import the results of the batch that used the round's layout.html.",
        )
    uids = [table.column(f"Input.uid_{slot}") for slot in range(1, _ITEMS_PER_HIT + 1)]
    facts = read_assignment_facts(table)
    for row, cells in table.frame.to_dict("index").items():
        given = facts.loc[row]
        used = {slot: cells[uid] for slot, uid in enumerate(uids, 1) if cells[uid] != "none"}
        for slot, uid in used.items():
            assignment = reader.assignment(table, row, uid)
            work = reader.work(table, row, cells, assignment, f"Answer.{{}}_{slot}")
            yield replace(
                work,
                annotator=given["annotator"],
                status=work.status if given["status"] == ANSWERED else given["status"],
                source_id=given["source_id"],
                submitted_at=None if pd.isna(given["time"]) else given["time"].isoformat(),
                seconds=given["seconds"] / len(used),
            )
