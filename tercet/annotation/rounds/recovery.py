"""Work on assignments that another copy of the study made, such as one lost since its backup.

Tie-breaks and replacements are dealt as answers arrive, so a restored study deals them again,
perhaps to other people. A uid is a keyed hash of its assignment, so the first deal can be told.
"""

from collections.abc import Collection, Iterable
from itertools import product

from tercet.annotation.rounds.ledger import Ledger, read_ledger
from tercet.core.errors import InputError
from tercet.core.submissions import CONTROL, PLANNED, REOPENED, REVISIT, TIE_BREAK
from tercet.core.text import name_key
from tercet.study.folder import Study
from tercet.study.records.known_labels import control_items
from tercet.study.records.rounds import (
    Assignment,
    Plan,
    Round,
    add_assignments,
    read_assignments,
    read_members,
    read_rounds,
    uid_maker,
)

UNRECORDED = 0  # in place of an id
CATCH_UP = "repeat each `tercet round reassign` and exclusion that was made since the backup"


def find_assignments(study: Study, uids: Collection[str], file: str) -> dict[str, Assignment]:
    """Return what a file's uids stand for, of all that the study's rounds could have assigned."""
    wanted, found = set(uids), dict[str, Assignment]()
    for round_ in (one for one in reversed(read_rounds(study)) if one.kind.is_assigned):
        items = {one.item for one in read_assignments(study, round_)}
        work = [
            *product(items, (PLANNED, TIE_BREAK, REVISIT, REOPENED)),
            *product(control_items(study), [CONTROL]),
        ]
        uid_of = uid_maker(study, round_)
        # A sheet is named after its annotator, so the first try is nearly always the last.
        accounts = [member.account for member in read_members(study, round_)]
        accounts.sort(key=lambda account: not name_key(file).startswith(name_key(account)))
        for account, (item, reason) in product(accounts, work):
            if (uid := uid_of(item, account, reason)) in wanted:
                found[uid] = Assignment(UNRECORDED, round_.id, item, account, reason, uid, None)
                if len(found) == len(wanted):
                    return found
    return found


def record_found(study: Study, round_: Round, found: Iterable[Assignment]) -> None:
    """Record assignments whose work has just been stored, each in the place that it fills."""
    waiting = list(dict.fromkeys(one for one in found if one.id == UNRECORDED))
    while waiting:
        ledger = read_ledger(study, round_)
        held = {(one.item, one.account, one.reason) for one in ledger.assignments}
        waiting = [one for one in waiting if (one.item, one.account, one.reason) not in held]
        # Those that could take the same place go one at a time.
        turn = {one.account if one.reason == CONTROL else one.item: one for one in waiting[::-1]}
        plans = [Plan(a.item, a.account, a.reason, _replaced(ledger, a)) for a in turn.values()]
        add_assignments(study, round_, plans, restate=True)
        recorded = set(turn.values())
        waiting = [one for one in waiting if one not in recorded]


def _replaced(ledger: Ledger, found: Assignment) -> int | None:
    """Choose the same work as this study dealt it again, or else the vote that was lost."""
    if found.reason == CONTROL:
        own = [one.id for one in ledger.owed(found.account) if one.reason == CONTROL]
        return max(own, default=None)
    entries, is_tie_break = ledger.by_item.get(found.item, ()), found.reason == TIE_BREAK
    alike = [
        (one, state)
        for one, _, state, _ in entries
        if one.account != found.account and (one.reason == TIE_BREAK) == is_tie_break
    ]
    dealt_again = [a.id for a, state in alike if state == "owed" and (a.replaces or is_tie_break)]
    lost = [a.id for a, state in alike if state not in ("owed", "answered")]
    if places := [*dealt_again, *lost]:
        return places[0]
    if is_tie_break or not entries:
        return None
    raise InputError(
        f"{found.account} was given item {found.item} in a colleague's place, by another copy of "
        "this study. Here that colleague still has it.",
        f"Import the earlier sheets first, and {CATCH_UP}.",
    )
