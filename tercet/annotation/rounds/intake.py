"""Takes in a round's work, whichever way it came back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from tercet.annotation.rounds.recovery import record_found
from tercet.core.errors import InputError
from tercet.core.submissions import ANSWERED, EMPTY, SKIPPED, Submissions, standing_rows
from tercet.study.folder import Study
from tercet.study.records.appending import Appended, Change, add_submissions
from tercet.study.records.lineage import current_target, votes_moved_to, withdrawn_items
from tercet.study.records.rounds import Assignment, Round, find_round
from tercet.study.records.rulings import Ruling, add_rulings, read_rulings
from tercet.study.records.submissions import read_all_submissions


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
    author: str = ""  # who made it, if that was not the annotator that it was assigned to


def take_in(
    study: Study,
    round_: Round,
    work: Sequence[Work],
    *,
    change: Change = "if late",
    again: bool = False,
    old_files: Collection[str] = (),
) -> Appended:
    """Store the work that is new, as `add_submissions` does. An adjudicator's makes rulings."""
    with study.store.writing():
        items = {one.assignment.item for one in work}
        ruled = _rulings_in(study, round_, items) if round_.kind.gives_rulings else None
        if ruled is not None:
            work = _with_clearings(work, ruled, old_files)
        submissions = _as_submissions(work, withdrawn_items(study))
        appended = add_submissions(
            study, round_, submissions, change=change, again=again, old_files=old_files
        )
        if appended.new > appended.second_looks and not find_round(study, round_.name).is_open:
            raise InputError(
                f"Round {round_.name} is closed, and this is new work for it.",
                f"To accept it, run `tercet round reopen {round_.name}` first.",
            )
        # A skip comes before the answer that took its place.
        in_order = sorted(work, key=lambda one: one.status == ANSWERED)
        record_found(study, round_, (one.assignment for one in in_order))
        if ruled is not None:
            appended.changed = 0  # an adjudicator may change a ruling at any time
            _record_rulings(study, ruled, _rulings_in(study, round_, items))
    return appended


def _as_submissions(work: Sequence[Work], withdrawn: Collection[str]) -> Submissions:
    records = pd.DataFrame(
        [
            (one.assignment.item, one.annotator, one.status, one.assignment.reason, one.author,
             one.source_id, one.submitted_at or None, one.seconds, one.file,
             "" if one.assignment.item in withdrawn else one.comment)
            for one in work
        ],
        columns=["item", "annotator", "status", "reason", "author", "source_id", "submitted_at",
                 "seconds", "file", "comment"],
    )  # fmt: skip
    times = pd.to_datetime(records["submitted_at"], utc=True, format="ISO8601")
    answers = pd.DataFrame([dict(one.answers) for one in work], index=records.index)
    return Submissions(records.assign(submitted_at=times), answers)


def _rulings_in(study: Study, round_: Round, items: set[str]) -> dict[tuple[str, str], Ruling]:
    """Return the adjudicator's standing answers to the questions that they were asked."""
    stored = read_all_submissions(study, round_)
    stored = stored.take(stored.records["item"].isin(items))
    standing = stored.take(standing_rows(stored.records))
    asked = {
        (item, current_target(study, name).name)
        for item in items
        for name in round_.settings["to_rule_on"].get(item, ())
    }
    return {
        (row.item, question): Ruling(row.item, question, label, row.annotator, row.comment)
        for row in standing.records.itertuples()
        for question, label in standing.answers.loc[row.Index].dropna().items()
        if (row.item, question) in asked
    }


def _with_clearings(
    work: Sequence[Work], ruled: Collection[tuple[str, str]], old_files: Collection[str]
) -> list[Work]:
    """Take an item that was ruled on, and now comes back with no answer, as skipped."""
    items = {item for item, _ in ruled}
    filled = [one for one in work if one.status == ANSWERED]
    items -= {one.assignment.item for one in filled}
    # A sheet with no answer at all is the blank one that went out.
    files = {"", *(one.file for one in filled)} - set(old_files)
    return [
        replace(one, status=SKIPPED) if one.status == EMPTY else one
        for one in work
        if one.status != EMPTY or (one.assignment.item in items and one.file in files)
    ]


def _record_rulings(
    study: Study, before: Mapping[tuple[str, str], Ruling], after: Mapping[tuple[str, str], Ruling]
) -> None:
    """Record what changed. Clearing an answer leaves a ruling that was made elsewhere since."""
    moved = votes_moved_to(study)
    in_force = {(row.item, row.question): row.label for row in read_rulings(study).itertuples()}
    cleared = [
        ruling._replace(label=None)
        for key, ruling in before.items()
        if key not in after and in_force.get((moved.get(key[0], key[0]), key[1])) == ruling.label
    ]
    changed = cleared + [ruling for key, ruling in after.items() if before.get(key) != ruling]
    add_rulings(study, [one._replace(item=moved.get(one.item, one.item)) for one in changed])
