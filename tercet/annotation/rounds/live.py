"""A round that follows each answer as it comes, since a server cannot read it anew every time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from tercet.annotation.rounds.follow_up import Dealer, Vacancy, item_vacancies, vacancies
from tercet.annotation.rounds.intake import Work, take_in
from tercet.annotation.rounds.ledger import Entry, entry_after, read_ledger
from tercet.core.submissions import CONTROL
from tercet.study.folder import Study
from tercet.study.records.rounds import Plan, Round, add_assignments
from tercet.study.records.web import Given, append_given, last_assignments


class LiveRound:
    """An open round's ledger, carried forward by the rules that `follow_up` uses.

    It is right until another command writes to the study, and must then be made again. Make it
    and change it inside a write transaction, and drop it if that transaction fails.

    Attributes:
        people: the name behind each account that may work.
        entries: every assignment as it stands, by uid.
        owed: the uids that each account owes, in order, as the keys of a dictionary.
        done: the uids that each account has answered or skipped, and may go back to.
    """

    def __init__(self, study: Study, round_: Round) -> None:
        self.round, self._study = round_, study
        self._ledger = ledger = read_ledger(study, round_)
        self.dealer = Dealer(study, ledger) if round_.kind.labels_items else None
        self.people = {member.account: member.annotator for member in ledger.active}
        self.entries: dict[str, Entry] = {}
        self.owed = defaultdict[str, dict[str, None]](dict)
        self.done = defaultdict[str, list[str]](list)
        self._on_item = defaultdict[str, list[str]](list)
        for entry in ledger.entries:
            if entry.assignment.item not in ledger.retired:
                self._add(entry)
        self._fill(vacancies(ledger))

    @property
    def may_bring_more(self) -> bool:
        """Whether a colleague's skip or answer can still make work for somebody who is done."""
        return self.round.kind.labels_items and any(self.owed.values())

    def take(self, uid: str, given: Given) -> None:
        """Store an answer or a skip, and assign what it calls for. A change is a correction."""
        entry = self.entries[uid]
        assignment, account = entry.assignment, entry.assignment.account
        if self.round.kind.gives_rulings:
            work = Work(
                assignment, account, given.status, given.answers, given.comment,
                submitted_at=pd.Timestamp(given.submitted_at, unit="us", tz="UTC"),
                seconds=given.seconds,
            )  # fmt: skip
            take_in(self._study, self.round, [work], change="corrects")
        else:
            append_given(self._study, assignment, given)
        self.entries[uid] = entry_after(self._study, entry, given.status, given.answers)
        if entry.state == "owed":
            del self.owed[account][uid]
            self.done[account].append(uid)
            if self.dealer:
                self.dealer.allocator.add_load(entry.annotator, -1)
        if assignment.reason != CONTROL:
            self._fill(item_vacancies(self._ledger, self._entries_on(assignment.item)))

    def assign(self, plans: Sequence[Plan]) -> None:
        """Record further work for active members, after all that they owe."""
        add_assignments(self._study, self.round, plans)
        for assignment in last_assignments(self._study, len(plans)):
            self._add(Entry(assignment, self.people[assignment.account], "owed", None))

    def _fill(self, vacant: Iterable[Vacancy]) -> None:
        if (vacant := list(vacant)) and self.dealer:
            by_item = {one.item: self._entries_on(one.item) for one in vacant}
            self.assign(self.dealer.fill(vacant, by_item))

    def _entries_on(self, item: str) -> list[Entry]:
        return [self.entries[uid] for uid in self._on_item[item]]

    def _add(self, entry: Entry) -> None:
        assignment = entry.assignment
        self.entries[assignment.uid] = entry
        if assignment.reason != CONTROL:
            self._on_item[assignment.item].append(assignment.uid)
        if entry.state == "owed":
            self.owed[assignment.account][assignment.uid] = None
        elif entry.state in ("answered", "skipped"):
            self.done[assignment.account].append(assignment.uid)
