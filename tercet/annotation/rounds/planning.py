"""The assignments of a new round: its items dealt out, with controls mixed in and shuffled."""

import math
import random
from collections.abc import Mapping, Sequence

from tercet.annotation.rounds.allocation import Allocator
from tercet.annotation.rounds.history import people_by_item, read_history
from tercet.annotation.rounds.request import Request
from tercet.annotation.rounds.selection import Need, lottery, select_items
from tercet.core.errors import InputError, counted
from tercet.core.progress import progress_bar
from tercet.core.submissions import CONTROL, PLANNED, REVISIT
from tercet.core.text import person_key
from tercet.study.folder import Study
from tercet.study.records.annotators import names_by_key
from tercet.study.records.known_labels import read_controls
from tercet.study.records.lineage import retired_items
from tercet.study.records.rounds import Plan
from tercet.study.records.submissions import read_submissions


def usable_controls(study: Study, asked: Sequence[str]) -> list[str]:
    """Return the controls for a round that asks these questions, or with none all of them."""
    known = read_controls(study)
    known = known[known["question"].isin(asked)] if asked else known
    return sorted(set(known["item"]) - retired_items(study))


@progress_bar("Assigning items")
def plan_round(study: Study, request: Request, warnings: list[str]) -> list[Plan]:
    """Return the assignments, each person's in an order of their own."""
    rng = random.Random(request.seed)
    names = names_by_key(study)
    accounts = sorted(map(person_key, request.team))
    people = {account: names.get(account, account) for account in accounts}
    if len(set(people.values())) < len(people):
        raise InputError("Two names in the team are one person's aliases.", "Leave one out.")
    controls = usable_controls(study, request.ask)
    rng.shuffle(controls)
    if request.qualification:
        if not controls:
            raise InputError(
                "A qualification round needs controls, and the study has none that it can score.",
                "Add items with known answers: `tercet import FILE --as controls`. A written "
                "answer is never scored.",
            )
        test = controls[: request.items]
        loads = {account: [Plan(item, account, CONTROL) for item in test] for account in people}
    else:
        loads = _deal(study, request, people, rng, warnings)
        seen_by = people_by_item(read_submissions(study, controls=True).records)
        for account, plans in loads.items():
            rng.shuffle(controls)
            unseen_first = sorted(controls, key=lambda c: people[account] in seen_by.get(c, ()))
            chosen = unseen_first[: math.ceil(len(plans) * request.control_share)]
            plans += [Plan(item, account, CONTROL) for item in chosen]
    for plans in loads.values():
        rng.shuffle(plans)
    return [plan for plans in loads.values() for plan in plans]


def _deal(
    study: Study,
    request: Request,
    people: Mapping[str, str],
    rng: random.Random,
    warnings: list[str],
) -> dict[str, list[Plan]]:
    history = read_history(study, request.ask)
    needs = select_items(study, request, history, warnings)
    if request.adaptive:
        needs = _with_votes_held_back(needs, request, history.begun)
    account_of = {person: account for account, person in people.items()}
    allocator = Allocator(list(account_of), rng)
    loads: dict[str, list[Plan]] = {account: [] for account in people}
    dealt = short = 0
    for item, reasons in needs:
        if dealt == request.items:
            break
        if REVISIT in reasons:
            avoid, prefer = history.skipped_by.get(item, ()), history.voters.get(item, ())
            chosen = allocator.deal(len(reasons), avoid=avoid, prefer=prefer)
        else:
            chosen = allocator.deal(len(reasons), avoid=history.seen_by.get(item, ()))
            # Planned votes come first, and go to those who have no first pass on the item.
            chosen.sort(key=history.first_pass.get(item, set()).__contains__)
        for person, reason in zip(chosen, reasons, strict=False):
            loads[account_of[person]].append(Plan(item, account_of[person], reason))
        dealt += bool(chosen)
        short += len(chosen) < len(reasons)
    if short:
        warnings.append(
            f"{counted(short, 'item')} will stay short of votes: too many in this team have "
            "already answered or skipped them."
        )
    if not dealt:
        raise InputError(
            "No item is waiting for this team's votes.",
            "Collect more items, add a new person to the team, or choose labelled items with "
            "--disagreements ROUND or --from FILE. Items in an open round are not taken again.",
        )
    if request.items and dealt < request.items:
        warnings.append(f"Only {counted(dealt, 'item')} could be taken, not {request.items:,}.")
    return loads


def _with_votes_held_back(needs: list[Need], request: Request, begun: set[str]) -> list[Need]:
    """Plan only the first votes on new items, apart from a random share that gets them all."""
    whole = (PLANNED,) * request.votes_per_item
    new = [
        need.item
        for need in needs[: request.items]
        if need.reasons == whole and need.item not in begun
    ]
    new.sort(key=lambda item: lottery(request.seed, "full", item))
    full = begun | set(new[: round(len(new) * request.full_share)])
    return [
        Need(
            item, whole[: request.first_votes] if reasons == whole and item not in full else reasons
        )
        for item, reasons in needs
    ]
