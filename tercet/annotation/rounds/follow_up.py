"""Further assignments that a round's answers call for: replacements and tie-breaks."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tercet.annotation.rounds.allocation import Allocator
from tercet.annotation.rounds.history import people_by_item, read_history
from tercet.annotation.rounds.ledger import Entry, Ledger, read_ledger
from tercet.annotation.rounds.planning import usable_controls
from tercet.annotation.rounds.quality import flags
from tercet.core.submissions import (
    ANSWERED,
    CONTROL,
    PLANNED,
    REOPENED,
    REVISIT,
    TIE_BREAK,
)
from tercet.study.folder import Study
from tercet.study.records.rounds import Plan, Round, add_assignments
from tercet.study.records.submissions import read_submissions


class Vacancy(NamedTuple):
    item: str
    reason: str
    replaces: int | None


@dataclass(frozen=True)
class FollowUp:
    """The numbers of new assignments, and the items for which nobody is left."""

    reassigned: int
    tie_breaks: int
    unfilled: list[str]


def _held_back(ledger: Ledger, entries: list[Entry]) -> int:
    """The votes on an item that an adaptive round has not asked for."""
    settings = ledger.round.settings
    if not settings["adaptive"] or entries[0].assignment.item in ledger.completes:
        return 0
    return int(settings["votes_per_item"]) - sum(s.assignment.replaces is None for s in entries)


def _differ(entries: list[Entry]) -> bool:
    return len({entry.answers for entry in entries if entry.state == "answered"}) > 1


def vacancies(ledger: Ledger) -> Iterator[Vacancy]:
    """Yield the votes that the round wants and that nobody owes."""
    # Only lost work leaves a vacancy, unless the round asks for tie-breaks.
    lost = {one.assignment.item for one in ledger.entries if one.state not in ("owed", "answered")}
    is_adaptive = ledger.round.settings.get("adaptive")
    for item, entries in ledger.by_item.items() if lost or is_adaptive else ():
        if is_adaptive or item in lost:
            yield from item_vacancies(ledger, entries)


def item_vacancies(ledger: Ledger, entries: list[Entry]) -> Iterator[Vacancy]:
    """Yield the vacancies of one item, whose `entries` may be newer than the ledger."""
    if not ledger.round.kind.labels_items or ledger.round.crowd:
        return
    item = entries[0].assignment.item
    replaced = {entry.assignment.replaces for entry in entries}
    wanted = sum(entry.assignment.replaces is None for entry in entries)
    lost = [entry for entry in entries if entry.state not in ("owed", "answered")]
    vacant = [entry for entry in lost if entry.assignment.id not in replaced]
    for entry in vacant[: max(wanted - (len(entries) - len(lost)), 0)]:
        reason = entry.assignment.reason
        if entry.state == "excluded" and reason == PLANNED:
            reason = REOPENED  # the excluded vote stays in the first pass
        yield Vacancy(item, reason, entry.assignment.id)
    if _differ(entries):
        yield from [Vacancy(item, TIE_BREAK, None)] * _held_back(ledger, entries)


def votes_saved(ledger: Ledger) -> int:
    """Count the votes that an adaptive round will not need, as the first ones agree."""
    if not ledger.round.kind.labels_items or not ledger.round.settings["adaptive"]:
        return 0
    first = ledger.round.settings["votes_per_item"] // 2 + 1
    return sum(
        _held_back(ledger, entries)
        for entries in ledger.by_item.values()
        if sum(entry.state == "answered" for entry in entries) >= first and not _differ(entries)
    )


def votes_on_offer(ledger: Ledger) -> int:
    """Count the votes of an open call that no participant has taken yet."""
    is_offering = ledger.round.is_open_call and ledger.round.is_open
    return sum(1 for _ in vacancies(ledger)) if is_offering else 0


def unfilled_items(ledger: Ledger) -> list[str]:
    """Return the items that will end this round short of votes."""
    if votes_on_offer(ledger):
        return []
    if not ledger.round.crowd or not ledger.round.kind.labels_items:
        return sorted({vacancy.item for vacancy in vacancies(ledger)})
    records = ledger.standing.records
    counts = (records["status"] == ANSWERED) & ~records["annotator"].isin(ledger.excluded)
    voters = people_by_item(records[counts])
    return sorted(
        item
        for item, entries in ledger.by_item.items()
        if entries[0].state != "owed"
        and len(voters.get(item, ())) < ledger.round.settings["votes_per_item"]
    )


class Dealer:
    """Decides who fills a round's vacancies. A command uses one once, and a server keeps one.

    Attributes:
        flagged: the people whose work shows signs of carelessness. It may be set anew.
    """

    def __init__(self, study: Study, ledger: Ledger) -> None:
        settings = ledger.round.settings
        self.flagged = {flag.annotator for flag in flags(study, ledger)}
        history = read_history(study, settings.get("ask", ()))
        self._seen_by, self._skipped_by = history.seen_by, history.skipped_by
        self._account_of = {member.annotator: member.account for member in ledger.active}
        self._rng = random.Random(f"{settings['seed']} {len(ledger.entries)}")
        loads = {person: len(ledger.owed(account)) for person, account in self._account_of.items()}
        self.allocator = Allocator(list(self._account_of), self._rng, loads)
        self._control_share: float = settings.get("control_share", 0)
        controls, test = usable_controls(study, settings.get("ask", ())), ledger.round.test_items
        self._controls = [one for one in controls if one not in test]
        self._controls_seen_by = people_by_item(read_submissions(study, controls=True).records)
        self._items_given = Counter[str]()
        self._controls_given = defaultdict[str, set[str]](set)
        for assignment, person, _, _ in ledger.entries:
            if assignment.reason == CONTROL:
                self._controls_given[person].add(assignment.item)
            else:
                self._items_given[person] += 1

    def fill(self, vacant: Iterable[Vacancy], by_item: Mapping[str, list[Entry]]) -> list[Plan]:
        """Give each vacancy to the least busy member who has not seen the item.

        Somebody who is flagged gets nobody else's work, and a tie-break only if all others have
        seen it. The new work brings its share of controls.
        """
        holders: dict[str, set[str]] = {}
        plans = []
        for item, reason, replaces in vacant:
            held = holders.setdefault(item, {entry.annotator for entry in by_item[item]})
            earlier = self._skipped_by if reason == REVISIT else self._seen_by
            avoid = held | earlier.get(item, set())
            chosen = self.allocator.deal(1, avoid=avoid | self.flagged)
            if not chosen and replaces is None:
                chosen = self.allocator.deal(1, avoid=avoid)
            for person in chosen:
                held.add(person)
                plans.append(Plan(item, self._account_of[person], reason, replaces))
                plans += self._control_due(person)
        self._rng.shuffle(plans)
        return plans

    def add_member(self, person: str, account: str) -> None:
        self._account_of[person] = account
        self.allocator.add_person(person)

    def batch(self, person: str, vacant: Iterable[Vacancy], size: int) -> list[Plan]:
        """Give a participant the first vacancies on items that other rounds did not show them."""
        plans, given = [], 0
        for item, reason, replaces in vacant:
            earlier = self._skipped_by if reason == REVISIT else self._seen_by
            if person not in earlier.get(item, ()):
                plans += [Plan(item, self._account_of[person], reason, replaces)]
                plans += self._control_due(person)
                if (given := given + 1) == size:
                    break
        self._rng.shuffle(plans)
        return plans

    def _control_due(self, person: str) -> list[Plan]:
        """Count one more item for this person, and return the control that it calls for."""
        before, share = self._items_given[person], self._control_share
        self._items_given[person] += 1
        if math.ceil((before + 1) * share) == math.ceil(before * share):
            return []
        left = [one for one in self._controls if one not in self._controls_given[person]]
        if not left:
            return []
        unseen = [one for one in left if person not in self._controls_seen_by.get(one, ())]
        control = self._rng.choice(unseen or left)
        self._controls_given[person].add(control)
        self.allocator.add_load(person, 1)
        return [Plan(control, self._account_of[person], CONTROL)]


def follow_up(study: Study, round_: Round) -> FollowUp:
    """Record the further assignments that the round's answers call for."""
    with study.store.writing():
        ledger = read_ledger(study, round_)
        vacant = list(vacancies(ledger))
        if not vacant or round_.is_open_call:
            return FollowUp(0, 0, unfilled_items(ledger))
        plans = Dealer(study, ledger).fill(vacant, ledger.by_item)
        add_assignments(study, round_, plans)
    plans = [plan for plan in plans if plan.reason != CONTROL]
    unfilled = Counter(one.item for one in vacant) - Counter(plan.item for plan in plans)
    tie_breaks = sum(plan.replaces is None for plan in plans)
    return FollowUp(len(plans) - tie_breaks, tie_breaks, sorted(unfilled))
