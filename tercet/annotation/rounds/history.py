"""What the study's rounds and imports have done for each item so far."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import pandas as pd

from tercet.annotation.rounds.ledger import read_ledger
from tercet.core.submissions import PLANNED, REPLACING, count_votes
from tercet.study.annotators import read_exclusions
from tercet.study.folder import Study
from tercet.study.lineage import heirs
from tercet.study.rounds import read_rounds
from tercet.study.submissions import read_submissions


@dataclass(frozen=True)
class History:
    """Facts by item id.

    Attributes:
        voters: the annotators whose votes count towards gold.
        seen_by: everyone who answered or skipped.
        skipped_by: those whose last word was a skip.
        first_pass: the number of annotators behind headline agreement.
        disputed: the items on which the voters differ.
        in_open_round: the items that an open round is still responsible for.
        planned: for items of Tercet's rounds, the unconditional votes that were wanted.
        wanted: for the same items, the votes wanted where annotators differ.
    """

    voters: dict[str, set[str]]
    seen_by: dict[str, set[str]]
    skipped_by: dict[str, set[str]]
    first_pass: Counter[str]
    disputed: set[str]
    in_open_round: set[str]
    planned: dict[str, int]
    wanted: dict[str, int]


def people_by_item(rows: pd.DataFrame) -> dict[str, set[str]]:
    people = defaultdict(set)
    for item, annotator in zip(rows["item"].tolist(), rows["annotator"].tolist(), strict=True):
        people[item].add(annotator)
    return dict(people)


def disputed_items(votes: pd.DataFrame) -> set[str]:
    """Return the items with different votes on some question."""
    distinct = votes[["item", "question", "label"]].drop_duplicates()
    return set(distinct.loc[distinct.duplicated(["item", "question"]), "item"])


def read_history(study: Study) -> History:
    with study.store.reading():
        submissions, excluded = read_submissions(study), read_exclusions(study)
        ledgers = [read_ledger(study, one) for one in read_rounds(study) if one.kind == "labelling"]
        moved = heirs(study)
    records = submissions.records
    latest = count_votes(submissions, study.scheme, "latest")
    answered = people_by_item(latest)
    latest = latest[~latest["annotator"].isin(list(excluded))]
    first_pass = people_by_item(count_votes(submissions, study.scheme, "first-pass"))
    seen_by = people_by_item(records[records["status"].isin(REPLACING)])
    planned: dict[str, int] = {}
    wanted: dict[str, int] = {}
    for ledger in ledgers:
        votes_per_item = ledger.round.settings["votes_per_item"]
        for item, seats in ledger.by_item.items():
            roots = [seat.assignment for seat in seats if seat.assignment.replaces is None]
            unconditional = sum(one.reason == PLANNED for one in roots)
            item = moved.get(item, item)
            if unconditional and item not in wanted:
                planned[item] = (
                    unconditional if ledger.round.settings["adaptive"] else votes_per_item
                )
                wanted[item] = votes_per_item
    return History(
        voters=people_by_item(latest),
        seen_by=seen_by,
        skipped_by={item: who - answered.get(item, set()) for item, who in seen_by.items()},
        first_pass=Counter({item: len(who) for item, who in first_pass.items()}),
        disputed=disputed_items(latest),
        in_open_round={
            moved.get(i, i) for one in ledgers if one.round.is_open for i in one.by_item
        },
        planned=planned,
        wanted=wanted,
    )
