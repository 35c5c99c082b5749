"""Takes in a round's work, whichever way it came back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.submissions import ANSWERED, Submissions, standing_rows
from tercet.study.appending import Appended, add_submissions
from tercet.study.assignments import Assignment
from tercet.study.folder import Study
from tercet.study.lineage import withdrawn_items
from tercet.study.rounds import Round, find_round
from tercet.study.rulings import Ruling, add_rulings
from tercet.study.submissions import read_all_submissions


@dataclass(frozen=True)
class Work:
    """One submission on one assignment. Labels are in the spelling of the round's scheme."""

    assignment: Assignment
    annotator: str
    status: str
    answers: Mapping[str, str] = field(default_factory=dict)
    comment: str = ""
    source_id: str = ""
    submitted_at: object = None
    seconds: float | None = None
    file: str = ""


def take_in(study: Study, round_: Round, work: Sequence[Work], *, again: bool = False) -> Appended:
    """Store the work that is new. An adjudicator's answers also become rulings."""
    with study.store.writing():
        withdrawn = withdrawn_items(study)
        records = pd.DataFrame(
            [
                (one.assignment.item, one.annotator, one.status, one.assignment.reason,
                 one.source_id, one.submitted_at or None, one.seconds, one.file,
                 "" if one.assignment.item in withdrawn else one.comment)
                for one in work
            ],
            columns=["item", "annotator", "status", "reason", "source_id", "submitted_at",
                     "seconds", "file", "comment"],
        )  # fmt: skip
        times = pd.to_datetime(records["submitted_at"], utc=True, format="ISO8601")
        answers = pd.DataFrame([dict(one.answers) for one in work], index=records.index)
        submissions = Submissions(records.assign(submitted_at=times), answers)
        appended = add_submissions(study, round_, submissions, again=again)
        if appended.new and not find_round(study, round_.name).is_open:
            raise InputError(
                f"Round {round_.name} is closed, and this is new work for it.",
                f"To accept it, run `tercet round reopen {round_.name}` first.",
            )
        if round_.kind == "adjudication":
            _record_rulings(study, round_, appended.items)
    return appended


def _record_rulings(study: Study, round_: Round, items: frozenset[str]) -> None:
    stored = read_all_submissions(study, round_)
    records, answers = stored.records, stored.answers
    rows = standing_rows(records, "every-round")
    add_rulings(
        study,
        (
            Ruling(record.item, question, label, record.annotator, record.comment)
            for record in records.iloc[rows].itertuples()
            if record.status == ANSWERED and record.item in items
            for question, label in answers.loc[record.Index].dropna().items()
        ),
    )
