"""Further assignments that a round's answers call for: replacements and tie-breaks."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tercet.annotation.rounds.allocation import Allocator
from tercet.annotation.rounds.history import people_by_item, read_history
from tercet.annotation.rounds.ledger import Ledger, Seat, read_ledger
from tercet.core.submissions import (
    ANSWERED,
    PLANNED,
    REOPENED,
    REVISIT,
    TIE_BREAK,
)
from tercet.study.assignments import Plan, add_assignments
from tercet.study.folder import Study
from tercet.study.rounds import Round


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


def _held_back(ledger: Ledger, seats: list[Seat]) -> int:
    """The votes on an item that an adaptive round has not asked for."""
    settings = ledger.round.settings
    if not settings["adaptive"] or seats[0].assignment.item in ledger.completes:
        return 0
    return int(settings["votes_per_item"]) - sum(s.assignment.replaces is None for s in seats)


def _differ(seats: list[Seat]) -> bool:
    return len({seat.answers for seat in seats if seat.state == "answered"}) > 1


def vacancies(ledger: Ledger) -> Iterator[Vacancy]:
    """Yield the votes that the round wants and that nobody owes."""
    if not ledger.round.kind.labels_items or ledger.round.crowd:
        return
    for item, seats in ledger.by_item.items():
        replaced = {seat.assignment.replaces for seat in seats}
        wanted = sum(seat.assignment.replaces is None for seat in seats)
        lost = [seat for seat in seats if seat.state not in ("owed", "answered")]
        vacant = [seat for seat in lost if seat.assignment.id not in replaced]
        for seat in vacant[: max(wanted - (len(seats) - len(lost)), 0)]:
            reason = seat.assignment.reason
            if seat.state == "excluded" and reason == PLANNED:
                reason = REOPENED  # the excluded vote stays in the first pass
            yield Vacancy(item, reason, seat.assignment.id)
        if _differ(seats):
            yield from [Vacancy(item, TIE_BREAK, None)] * _held_back(ledger, seats)


def votes_saved(ledger: Ledger) -> int:
    """Count the votes that an adaptive round will not need, as the first ones agree."""
    if not ledger.round.kind.labels_items:
        return 0
    first = ledger.round.settings["votes_per_item"] // 2 + 1
    return sum(
        _held_back(ledger, seats)
        for seats in ledger.by_item.values()
        if sum(seat.state == "answered" for seat in seats) >= first and not _differ(seats)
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
        for item, seats in ledger.by_item.items()
        if seats[0].state != "owed"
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
        rng = random.Random(f"{round_.settings['seed']} {len(ledger.seats)}")
        loads = {person: len(ledger.owed(account)) for person, account in account_of.items()}
        allocator = Allocator(list(account_of), rng, loads)
        seated = {v.item: {seat.annotator for seat in ledger.by_item[v.item]} for v in vacant}
        plans, unfilled = [], set()
        for item, reason, replaces in vacant:
            earlier = (history.skipped_by if reason == REVISIT else history.seen_by).get(
                item, set()
            )
            chosen = allocator.deal(1, avoid=seated[item] | earlier)
            seated[item].update(chosen)
            plans += [Plan(item, account_of[person], reason, replaces) for person in chosen]
            unfilled.update([] if chosen else [item])
        rng.shuffle(plans)
        add_assignments(study, round_, plans)
    tie_breaks = sum(plan.replaces is None for plan in plans)
    return FollowUp(len(plans) - tie_breaks, tie_breaks, sorted(unfilled))
