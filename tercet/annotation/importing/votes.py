"""Votes from files that belong to no round of Tercet's."""

import re

import pandas as pd

from tercet.annotation.importing.items import study_ids
from tercet.annotation.importing.outcome import Imported, Options
from tercet.annotation.readers import VoteFiles
from tercet.core.errors import InputError, counted, listing
from tercet.core.submissions import (
    ANSWERED,
    DRAFT,
    EMPTY,
    PLANNED,
    PREDICTION,
    REVISIT,
    Submissions,
    count_non_votes,
    count_votes,
)
from tercet.core.text import person_key
from tercet.study.annotators import names_by_key
from tercet.study.folder import Study
from tercet.study.rounds import IMPORTED_ROUND, imported_round
from tercet.study.submissions import add_submissions, read_all_submissions

_NUMBERED_USER = re.compile(r"user \d+")


def import_votes(study: Study, files: VoteFiles, options: Options) -> Imported:
    """Store the files' submissions. Call it inside a write transaction."""
    outcome = Imported("votes", reading=list(files.reading), warnings=list(files.warnings))
    ids = study_ids(study, files.items.assign(key=files.items.index), options, outcome)
    records = files.submissions.records
    records = records.assign(
        item=records["item"].astype(object).map(ids), reason=REVISIT if options.revisit else PLANNED
    )
    if options.round or "round" not in records:
        records["round"] = pd.Categorical([options.round or IMPORTED_ROUND] * len(records))
    elif records["round"].isna().any():
        raise InputError("Some rows name no round.", "Fill in the column, or give --round NAME.")
    submissions = Submissions(records, files.submissions.answers).take(records["item"].notna())
    outcome.non_votes = count_non_votes(submissions, study.scheme)
    # Nobody handed these in, and a model's name does not belong among the annotators.
    submissions = submissions.take(~submissions.records["status"].isin([DRAFT, EMPTY, PREDICTION]))
    if not options.replace:
        stored = read_all_submissions(study)
        _refuse_other_servers_users(submissions, stored)
        _refuse_dropping_a_question(study, submissions, stored)
    changed = 0
    for name in records["round"].cat.categories:
        part = submissions.take(submissions.records["round"] == name)
        if len(part):
            appended = add_submissions(study, imported_round(study, name), part)
            outcome.submissions += appended.new
            outcome.known += appended.known
            changed += appended.changed
    if replaced := outcome.non_votes.get("replaced"):
        outcome.warnings.append(
            f"{counted(replaced, 'submission')} gave way to a later one by the same person on the "
            "same text."
        )
    if changed:
        outcome.warnings.append(
            f"{counted(changed, 'submission')} changed what that person had said in the same "
            "round, so they count as corrections, in agreement too. Votes given after a "
            "discussion belong in a round of their own: --round NAME --revisit."
        )
    return outcome


def _refuse_other_servers_users(incoming: Submissions, stored: Submissions) -> None:
    """``user 3`` of one Label Studio server is not ``user 3`` of another."""

    def marks(submissions: Submissions, users: set[str]) -> set[tuple[object, ...]]:
        rows = submissions.records[submissions.records["annotator"].isin(users)]
        return set(zip(rows["annotator"], rows["item"], rows["source_id"], strict=True))

    names = {
        name for name in incoming.records["annotator"].unique() if _NUMBERED_USER.fullmatch(name)
    }
    shared = names & set(stored.records["annotator"].unique())
    if (
        shared
        and "source_id" in incoming.records
        and not marks(incoming, shared) & marks(stored, shared)
    ):
        raise InputError(
            f"The study already has {listing(sorted(shared))} from another export, and user "
            "numbers hold on one server only.",
            'Name the people: add a file users.json, such as {"3": "Ana"}, to this command. If '
            "the numbers do mean the same people, pass --replace.",
        )


def _refuse_dropping_a_question(study: Study, incoming: Submissions, stored: Submissions) -> None:
    """A later submission replaces all answers, so a file on one question would erase the rest."""
    absent = [
        question.name
        for question in study.scheme.questions
        if question.name not in incoming.answers
    ]
    if not absent or not len(stored):
        return
    names, rows = names_by_key(study), incoming.records[incoming.records["status"] == ANSWERED]
    people = [names.get(person_key(name), name) for name in rows["annotator"]]
    pairs = set(zip(rows["item"], people, strict=True))
    always_asked = [name for name in absent if not study.scheme.question(name).asked_when]
    votes = count_votes(stored, study.scheme, "latest")
    votes = votes[votes["question"].isin(always_asked)]
    if lost := sum(pair in pairs for pair in zip(votes["item"], votes["annotator"], strict=True)):
        raise InputError(
            f"These files have no column for {listing(always_asked)}. A later submission replaces "
            f"all of a person's answers on an item, so {counted(lost, 'vote')} would be lost.",
            "Import the files for all questions in one command, or pass --replace to drop them.",
        )
