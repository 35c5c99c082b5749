"""What the study's rounds and imports have done for each item so far."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from tercet.annotation.gold import gold, short_of_votes
from tercet.annotation.rounds.ledger import compared_questions, read_ledger
from tercet.core.scheme import Scheme
from tercet.core.submissions import PLANNED, REPLACING, SKIPPED, standing_rows
from tercet.core.votes import count_votes, decided_questions
from tercet.study.folder import Study
from tercet.study.records.annotators import read_exclusions
from tercet.study.records.lineage import votes_moved_to
from tercet.study.records.rounds import read_rounds
from tercet.study.records.submissions import read_submissions


@dataclass(frozen=True)
class History:
    """Facts by item id.

    An item's open questions are those that the new round asks, or else those on which its gold
    is short of votes. Where it has some, a person counts only once they have answered them all.

    Attributes:
        voters: the annotators whose votes count towards gold.
        seen_by: everyone who answered or skipped.
        skipped_by: those who skipped it.
        first_pass: the annotators behind headline agreement.
        disputed: the items on which the voters differ.
        short: the items whose gold is short of votes.
        begun: the items that anybody has answered or skipped, whatever the question.
        voted: the items on which somebody has answered or ruled out a question of the new round.
        in_open_round: the items that an open round is still responsible for.
        planned: for items of Tercet's rounds, the unconditional votes that were wanted.
        wanted: for the same items, the votes wanted where annotators differ.
    """

    voters: dict[str, set[str]]
    seen_by: dict[str, set[str]]
    skipped_by: dict[str, set[str]]
    first_pass: dict[str, set[str]]
    disputed: set[str]
    short: set[str]
    begun: set[str]
    voted: set[str]
    in_open_round: set[str]
    planned: dict[str, int]
    wanted: dict[str, int]


def people_by_item(rows: pd.DataFrame) -> dict[str, set[str]]:
    people = defaultdict(set)
    for item, annotator in zip(rows["item"].tolist(), rows["annotator"].tolist(), strict=True):
        people[item].add(annotator)
    return dict(people)


def disputed_items(votes: pd.DataFrame, scheme: Scheme, asked: Sequence[str]) -> set[str]:
    """Return the items whose votes differ on a question in `asked`, or with none on any."""
    compared = [name for name in compared_questions(scheme) if not asked or name in asked]
    votes = votes[votes["question"].isin(compared)]
    distinct = votes[["item", "question", "label"]].drop_duplicates()
    return set(distinct.loc[distinct.duplicated(["item", "question"]), "item"])


def _people_done(
    votes: pd.DataFrame, scheme: Scheme, open_questions: pd.DataFrame
) -> dict[str, set[str]]:
    """Return each item's voters, without those who have left one of its open questions blank."""
    people = people_by_item(votes)
    votes = votes[votes["item"].isin(open_questions["item"])].astype(object)
    answers = votes.pivot(index=["item", "annotator"], columns="question", values="label")
    answers = answers.reindex(columns=[one.name for one in scheme.questions])
    decided = decided_questions(answers, scheme).melt(ignore_index=False).reset_index()
    blank = decided[~decided["value"].astype(bool)].merge(open_questions)
    for item, who in people_by_item(blank).items():
        people[item] -= who
    return people


def read_history(study: Study, asked: Sequence[str] = ()) -> History:
    """`asked` holds the questions of the new round, if it does not ask them all."""
    scheme = study.scheme
    with study.store.reading():
        submissions, excluded = read_submissions(study), read_exclusions(study)
        ledgers = [read_ledger(study, one) for one in read_rounds(study) if one.kind.labels_items]
        moved, settled = votes_moved_to(study), gold(study)
    short = settled[short_of_votes(settled, scheme, study.settings.release.min_votes)]
    open_ = (settled[settled["question"].isin(asked)] if asked else short)[["item", "question"]]
    records = submissions.records
    latest = count_votes(submissions, scheme, "latest")
    answered, done = people_by_item(latest), _people_done(latest, scheme, open_)
    first_pass = _people_done(count_votes(submissions, scheme, "first-pass"), scheme, open_)
    handed_in = people_by_item(records[records["status"].isin(REPLACING)])
    standing = records.iloc[standing_rows(records)]
    skips = people_by_item(standing[standing["status"] == SKIPPED])
    skipped_by = {
        item: (who - answered.get(item, set())) | skips.get(item, set())
        for item, who in handed_in.items()
    }
    seen_by = {item: who | done.get(item, set()) for item, who in skipped_by.items()}
    voted = set(latest["item"][latest["question"].isin(asked)] if asked else latest["item"])
    latest = latest[~latest["annotator"].isin(list(excluded))]
    planned: dict[str, int] = {}
    wanted: dict[str, int] = {}
    for ledger in ledgers:
        votes_per_item = ledger.round.settings["votes_per_item"]
        for item, entries in ledger.by_item.items():
            roots = [entry.assignment for entry in entries if entry.assignment.replaces is None]
            unconditional = sum(one.reason == PLANNED for one in roots)
            item = moved.get(item, item)
            if unconditional and item not in wanted and not asked:
                holds_back = ledger.round.settings["adaptive"] and item not in ledger.completes
                planned[item] = unconditional if holds_back else votes_per_item
                wanted[item] = votes_per_item
    return History(
        voters={item: who - excluded.keys() for item, who in done.items()},
        seen_by={item: who for item, who in seen_by.items() if who},
        skipped_by=skipped_by,
        first_pass=first_pass,
        disputed=disputed_items(latest, scheme, asked),
        short=set(short["item"]),
        begun=set(handed_in),
        voted=voted | {item for item, who in done.items() if who},
        in_open_round={
            moved.get(i, i) for one in ledgers if one.round.is_open for i in one.by_item
        },
        planned=planned,
        wanted=wanted,
    )
