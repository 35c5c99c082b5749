"""A round that follows each answer as it comes, since a server cannot read it anew every time."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import pandas as pd

from tercet.annotation.rounds.follow_up import Dealer, Vacancy, item_vacancies
from tercet.annotation.rounds.intake import Work, take_in
from tercet.annotation.rounds.ledger import Entry, entry_after, read_ledger
from tercet.core.submissions import CONTROL
from tercet.study.folder import Study
from tercet.study.records.annotators import find_annotator, register
from tercet.study.records.rounds import Plan, Round, add_assignments, add_members, mark_left
from tercet.study.records.web import Given, append_given, last_assignments

_BATCHES_AT_ONCE = 10


class LiveRound:
    """An open round's ledger, carried forward by the rules that `follow_up` uses.

    It is right until another command writes to the study, and must then be made again. Make it
    and change it inside a write transaction, and drop it if that transaction fails.

    Attributes:
        people: the name behind each account that may work.
        entries: every assignment as it stands, by uid.
        owed: the uids that each account owes, in order, as the keys of a dictionary.
        done: the uids that each account has answered or skipped, and may go back to.
        vacant: in an open call, the votes that nobody has taken, by item.
    """

    def __init__(self, study: Study, round_: Round) -> None:
        self.round, self._study = round_, study
        self._ledger = ledger = read_ledger(study, round_)
        self.dealer = Dealer(study, ledger) if round_.kind.labels_items else None
        self.people = {member.account: member.annotator for member in ledger.active}
        self.entries: dict[str, Entry] = {}
        self.owed = defaultdict[str, dict[str, None]](dict)
        self.done = defaultdict[str, list[str]](list)
        self.vacant: dict[str, list[Vacancy]] = {}
        self.retired = ledger.retired
        self._members = {member.annotator for member in ledger.members}
        self._on_item = defaultdict[str, list[str]](list)
        for entry in ledger.entries:
            if entry.assignment.item not in ledger.retired:
                self._add(entry)
        self._follow_up(ledger.by_item)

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
            self._follow_up([assignment.item])

    def join(self, account: str) -> str | None:
        """Make a participant a member, and return their name. None if they were one already."""
        register(self._study, [account])
        name = find_annotator(self._study, account)
        if name in self._members or not self.dealer:
            return None
        add_members(self._study, self.round, [account])
        self._members.add(name)
        self.people[account] = name
        self.dealer.add_member(name, account)
        return name

    def give_batch(self, account: str, size: int) -> bool:
        """Give a participant vacant work, and tell whether there was any.

        Of the next few batches' items, those that lack most votes go first. So items are finished
        in order, everybody overlaps with many others, and the last batches are full.
        """
        waiting = iter(self.vacant.values())
        first = list(islice(waiting, _BATCHES_AT_ONCE * size))
        random.Random(f"{self.round.settings['seed']} {account}").shuffle(first)
        offered = (one[0] for one in chain(sorted(first, key=len, reverse=True), waiting))
        plans = self.dealer.batch(self.people[account], offered, size) if self.dealer else []
        self.assign(plans)
        self._follow_up(plan.item for plan in plans if plan.reason != CONTROL)
        return bool(plans)

    def leave(self, account: str) -> None:
        """Take a participant out of an open call. What they owe becomes vacant."""
        mark_left(self._study, self.round, account)
        self.people.pop(account, None)
        dropped = [self.entries[uid] for uid in self.owed.pop(account, ())]
        for entry in dropped:
            self.entries[entry.assignment.uid] = entry._replace(state="dropped")
        self._follow_up(one.assignment.item for one in dropped if one.assignment.reason != CONTROL)

    def assign(self, plans: Sequence[Plan]) -> None:
        """Record further work for active members, after all that they owe."""
        add_assignments(self._study, self.round, plans)
        for assignment in last_assignments(self._study, len(plans)):
            self._add(Entry(assignment, self.people[assignment.account], "owed", None))

    def _follow_up(self, items: Iterable[str]) -> None:
        """Deal out the votes that these items now lack, or in an open call keep them on offer."""
        for item in items:
            if vacant := list(item_vacancies(self._ledger, self._entries_on(item))):
                self.vacant[item] = vacant
            else:
                self.vacant.pop(item, None)
        if self.vacant and self.dealer and not self.round.is_open_call:
            by_item = {item: self._entries_on(item) for item in self.vacant}
            self.assign(self.dealer.fill(chain(*self.vacant.values()), by_item))
            self.vacant.clear()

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
