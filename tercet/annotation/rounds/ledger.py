"""Where each assignment of a round stands, worked out from the submissions."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from tercet.core.scheme import Scheme
from tercet.core.submissions import (
    ANSWERED,
    CONTROL,
    DRAFT,
    PREDICTION,
    SKIPPED,
    TIE_BREAK,
    Submissions,
    joint_codes,
    standing_rows,
)
from tercet.core.votes import without_leftovers
from tercet.study.folder import Study
from tercet.study.records.annotators import read_exclusions
from tercet.study.records.lineage import current_label, current_target, retired_items
from tercet.study.records.rounds import Assignment, Member, Round, read_assignments, read_members
from tercet.study.records.submissions import items_begun_before, read_all_submissions

State = Literal[
    "owed",
    "answered",
    "skipped",
    "void",  # handed in, and no vote: such as empty, overwritten or retracted
    "dropped",  # never answered, by someone who left or was excluded, or done by another
    "excluded",  # answered by someone who is now excluded
    "retired",  # never answered, and the item was withdrawn or corrected
]


class Entry(NamedTuple):
    """An assignment as it stands. `answers` are those to the scheme's `compared_questions`."""

    assignment: Assignment
    annotator: str
    state: State
    answers: tuple[str | None, ...] | None


def compared_questions(scheme: Scheme) -> list[str]:
    """Return the questions on which people can agree. No two written answers are alike."""
    return [one.name for one in scheme.questions if not one.behaviour.is_written]


def entry_after(study: Study, entry: Entry, status: str, answers: Mapping[str, str]) -> Entry:
    """Return what `read_ledger` will say of an active member's entry after their answer or skip."""
    given = [(current_target(study, name), label) for name, label in answers.items()]
    labels = {one.name: current_label(study, one, label) for one, label in given}
    compared = tuple(map(labels.get, compared_questions(study.scheme)))
    return entry._replace(state="answered" if status == ANSWERED else "skipped", answers=compared)


@dataclass(frozen=True)
class Ledger:
    """A round at one moment.

    Attributes:
        submissions: all that was handed in.
        standing: each person's last submission on each item, without hidden leftovers.
        completes: in an adaptive round, the items that already had votes from other rounds.
    """

    round: Round
    members: list[Member]
    entries: list[Entry]
    submissions: Submissions
    standing: Submissions
    excluded: frozenset[str]
    retired: frozenset[str]
    completes: frozenset[str]

    @property
    def assignments(self) -> list[Assignment]:
        return [entry.assignment for entry in self.entries]

    @property
    def active(self) -> list[Member]:
        return [m for m in self.members if not m.has_left and m.annotator not in self.excluded]

    @cached_property
    def by_account(self) -> dict[str, list[Entry]]:
        entries: dict[str, list[Entry]] = {member.account: [] for member in self.members}
        for entry in self.entries:
            entries[entry.assignment.account].append(entry)
        return entries

    @cached_property
    def by_item(self) -> dict[str, list[Entry]]:
        """The entries of each item that is still wanted. Controls are left out."""
        entries = defaultdict(list)
        for entry in self.entries:
            if entry.assignment.reason != CONTROL and entry.assignment.item not in self.retired:
                entries[entry.assignment.item].append(entry)
        return dict(entries)

    def owed(self, account: str) -> list[Assignment]:
        return [entry.assignment for entry in self.by_account[account] if entry.state == "owed"]


def read_ledger(study: Study, round_: Round) -> Ledger:
    with study.store.reading():
        members = read_members(study, round_)
        assignments = read_assignments(study, round_)
        submissions = read_all_submissions(study, round_)
        excluded = frozenset({*read_exclusions(study), *read_exclusions(study, round_.id)})
        retired = frozenset(retired_items(study))
        is_adaptive = round_.settings.get("adaptive")
        completes = items_begun_before(study, round_) if is_adaptive else frozenset()
    standing = submissions.take(kept := standing_rows(submissions.records))
    standing = Submissions(standing.records, without_leftovers(standing.answers, study.scheme))
    compared = standing.answers[compared_questions(study.scheme)]
    # Most people say the same few things, so each is put together once.
    said = compared.assign(**{" status": standing.records["status"]})
    codes = pd.factorize(joint_codes(said, *said))[0]
    distinct = said.iloc[np.unique(codes, return_index=True)[1]].astype(object)
    cells = distinct.where(distinct.notna(), None).to_numpy(object).tolist()
    sayings = [(row.pop(), tuple(row)) for row in cells]
    last_said = dict(
        zip(_pairs(standing.records), (sayings[n] for n in codes.tolist()), strict=True)
    )
    records = submissions.records
    # Of those who answered or skipped, only a crowd's workers need counting.
    is_counted = records.index.isin(kept) & records["status"].isin([ANSWERED, SKIPPED])
    is_work = ~records["status"].isin([DRAFT, PREDICTION]) & (~is_counted | bool(round_.crowd))
    handed_in = set(_pairs(records[is_work]))
    workers = Counter(item for item, _ in handed_in)
    enough = round_.settings["votes_per_item"] if round_.kind.labels_items else 1
    by_account = {member.account: member for member in members}
    entries = []
    for assignment in assignments:
        member = by_account[assignment.account]
        pair = (assignment.item, member.annotator)
        status, answers = last_said.get(pair, ("", None))
        state: State
        if status == ANSWERED:
            state = "excluded" if member.annotator in excluded else "answered"
        elif status == SKIPPED:
            state = "skipped"
        elif pair in handed_in:
            state = "void"
        elif round_.crowd and workers[assignment.item] >= enough:
            state = "answered"
        elif assignment.item in retired:
            state = "retired"
        else:
            state = "dropped" if member.has_left or member.annotator in excluded else "owed"
        entries.append(Entry(assignment, member.annotator, state, answers))
    _drop_work_dealt_twice(entries)
    return Ledger(round_, members, entries, submissions, standing, excluded, retired, completes)


def _drop_work_dealt_twice(entries: list[Entry]) -> None:
    """Further work is not owed once another has done it, unless the item is short without it."""
    done = {one.assignment.replaces for one in entries if one.state == "answered"}
    twice = [n for n, e in enumerate(entries) if e.state == "owed" and e.assignment.id in done]
    if not twice:
        return
    spare = Counter(one.assignment.item for one in entries if one.state in ("owed", "answered"))
    spare.subtract(one.assignment.item for one in entries if one.assignment.replaces is None)
    for place in twice:
        one = entries[place].assignment
        is_further = one.replaces is not None or one.reason == TIE_BREAK
        if one.reason == CONTROL or (is_further and spare[one.item] > 0):
            entries[place] = entries[place]._replace(state="dropped")
            spare[one.item] -= 1


def _pairs(records: pd.DataFrame) -> list[tuple[str, str]]:
    columns = (records[name].to_numpy(dtype=object).tolist() for name in ("item", "annotator"))
    return list(zip(*columns, strict=True))
