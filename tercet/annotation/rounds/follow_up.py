"""Further assignments that a round's answers call for: replacements and tie-breaks."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tercet.annotation.rounds.allocation import Allocator
from tercet.annotation.rounds.history import people_by_item, read_history
from tercet.annotation.rounds.ledger import Entry, Ledger, read_ledger
from tercet.core.submissions import (
    ANSWERED,
    PLANNED,
    REOPENED,
    REVISIT,
    TIE_BREAK,
)
from tercet.study.folder import Study
from tercet.study.records.rounds import Plan, Round, add_assignments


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
    if not ledger.round.kind.labels_items or ledger.round.crowd:
        return
    for item, entries in ledger.by_item.items():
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
    if not ledger.round.kind.labels_items:
        return 0
    first = ledger.round.settings["votes_per_item"] // 2 + 1
    return sum(
        _held_back(ledger, entries)
        for entries in ledger.by_item.values()
        if sum(entry.state == "answered" for entry in entries) >= first and not _differ(entries)
    )


def unfilled_items(ledger: Ledger) -> list[str]:
    """Return the items that will end this round short of votes."""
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


def follow_up(study: Study, round_: Round) -> FollowUp:
    """Give each vacancy to the least busy member who has not seen the item."""
    with study.store.writing():
        ledger = read_ledger(study, round_)
        vacant = list(vacancies(ledger))
        if not vacant:
            return FollowUp(0, 0, unfilled_items(ledger))
        history = read_history(study, round_.settings.get("ask", ()))
        account_of = {member.annotator: member.account for member in ledger.active}
        rng = random.Random(f"{round_.settings['seed']} {len(ledger.entries)}")
        loads = {person: len(ledger.owed(account)) for person, account in account_of.items()}
        allocator = Allocator(list(account_of), rng, loads)
        holders = {v.item: {entry.annotator for entry in ledger.by_item[v.item]} for v in vacant}
        plans, unfilled = [], set()
        for item, reason, replaces in vacant:
            earlier = (history.skipped_by if reason == REVISIT else history.seen_by).get(
                item, set()
            )
            chosen = allocator.deal(1, avoid=holders[item] | earlier)
            holders[item].update(chosen)
            plans += [Plan(item, account_of[person], reason, replaces) for person in chosen]
            unfilled.update([] if chosen else [item])
        rng.shuffle(plans)
        add_assignments(study, round_, plans)
    tie_breaks = sum(plan.replaces is None for plan in plans)
    return FollowUp(len(plans) - tie_breaks, tie_breaks, sorted(unfilled))
