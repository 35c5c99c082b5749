"""Votes from files that belong to no round of Tercet's."""

import re
from itertools import compress

import numpy as np
import pandas as pd

from tercet.annotation.importing.items import study_ids
from tercet.annotation.importing.outcome import Imported, Options, tally
from tercet.annotation.readers import VoteFiles
from tercet.core.conditions import asked_rows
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
from tercet.study.appending import add_submissions
from tercet.study.folder import Study
from tercet.study.rounds import IMPORTED_ROUND, imported_round
from tercet.study.submissions import read_all_submissions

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
        _refuse_one_person_twice(study, submissions, stored)
        _refuse_dropping_a_question(study, submissions, stored)
    for name in records["round"].cat.categories:
        part = submissions.take(submissions.records["round"] == name)
        if len(part):
            round_ = imported_round(study, name)
            tally(outcome, add_submissions(study, round_, part, again=options.again))
    if replaced := outcome.non_votes.get("replaced"):
        outcome.warnings.append(
            f"{counted(replaced, 'submission')} gave way to a later one by the same person on the "
            "same text."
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


def _people(study: Study, records: pd.DataFrame) -> list[str]:
    names = names_by_key(study)
    return [names.get(person_key(name), name) for name in records["annotator"].tolist()]


def _refuse_one_person_twice(study: Study, incoming: Submissions, stored: Submissions) -> None:
    """One export calls a person ``user 3``, and another gives their address."""
    key = ["item", "source_id", "submitted_at"]
    if not set(key) <= set(incoming.records):
        return
    ours = incoming.records[key].assign(person=_people(study, incoming.records))
    both = ours.dropna().astype(object).merge(stored.records[[*key, "annotator"]].astype(object))
    # A server gives times to the microsecond, so a whole second proves nothing.
    exact = [time.microsecond > 0 for time in both["submitted_at"]]
    twins = both[(both["person"] != both["annotator"]) & np.array(exact, dtype=bool)]
    if pairs := sorted(set(zip(twins["annotator"], twins["person"], strict=True))):
        raise InputError(
            "The study has these very annotations under other names, so they would count twice: "
            f"{listing(f'{old} is {new}' for old, new in pairs)}.",
            "Join each pair with `tercet annotator alias ALIAS NAME`, then import again.",
        )


def _refuse_dropping_a_question(study: Study, incoming: Submissions, stored: Submissions) -> None:
    """A later submission replaces all answers, so a file on one question would erase the rest."""
    absent = [one for one in study.scheme.questions if one.name not in incoming.answers]
    if not absent or not len(stored):
        return
    incoming = incoming.take(incoming.records["status"] == ANSWERED)
    pairs = list(zip(incoming.records["item"], _people(study, incoming.records), strict=True))
    unanswered = {
        (*pair, question.name)
        for question in absent
        for pair in compress(pairs, asked_rows(study.scheme, question, incoming.answers))
    }
    votes = count_votes(stored, study.scheme, "latest")[["item", "annotator", "question"]]
    if lost := [vote for vote in votes.itertuples(index=False, name=None) if vote in unanswered]:
        raise InputError(
            f"These files have no column for {listing(sorted({vote[2] for vote in lost}))}. "
            "A later submission replaces all of a person's answers on an item, so "
            f"{counted(len(lost), 'vote')} would be lost.",
            "Import the files for all questions in one command, or pass --replace to drop them.",
        )
