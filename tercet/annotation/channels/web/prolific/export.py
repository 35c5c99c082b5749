"""Reads Prolific's export, which says whose work stands."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tercet.annotation.channels.web.prolific.pay import UNKNOWN, write_approvals
from tercet.annotation.rounds.ledger import Entry, read_ledger
from tercet.core.errors import InputError, counted
from tercet.core.submissions import REJECTED
from tercet.formats.tables import Table, read_table
from tercet.study.folder import Study
from tercet.study.records.participants import (
    Participant,
    read_participants,
    save_participant,
    with_void_work,
)
from tercet.study.records.rounds import Round, mark_left
from tercet.study.records.web import Given, append_given, read_given

_COLUMNS = ("Participant id", "Submission id", "Status")
# Somebody who returns a study has withdrawn from it.
_VOID = ("RETURNED", "REJECTED", UNKNOWN)
_STANDING = ("RESERVED", "ACTIVE", "AWAITING REVIEW", "APPROVED", "PARTIALLY APPROVED")
_STANDING_ENDED = ("TIMED OUT", "SCREENED OUT")


def import_export(study: Study, rounds: Sequence[Round], path: Path) -> list[str] | None:
    """Mark each participant as the export says, and report it. None if it is no such export."""
    try:
        table = read_table(path)
    except InputError:
        return None  # whichever reader it is meant for will say what is wrong
    if not all(map(table.find, _COLUMNS)):
        return None
    statuses, downloaded_at = _statuses(table), path.stat().st_mtime_ns // 1000
    with study.store.writing():
        people = {one.id: read_participants(study, one).values() for one in rounds}
        own = [r for r in rounds if any((p.account, p.session) in statuses for p in people[r.id])]
        if not own:
            raise table.error(
                "None of these submissions took part in a round of this study.",
                "Check that it is the export of the right study on Prolific.",
            )
        lines = []
        for round_ in own:
            marked, work = Counter[str](), read_ledger(study, round_).by_account
            for one in people[round_.id]:
                # An export cannot know of those who came after it was made.
                absent = UNKNOWN if one.consented_at < downloaded_at else one.status
                if status := statuses.get((one.account, one.session), absent):
                    marked[status] += 1
                    _mark(study, round_, one, status, work.get(one.account, []))
            lines += _report(study, round_, marked)
        for round_ in own:
            lines += write_approvals(study, read_ledger(study, round_))
    return [*lines, f"`tercet annotator import {path.name}` stores the attributes in this file."]


def _statuses(table: Table) -> dict[tuple[str, str], str]:
    found = {}
    for row, person, session, given in table.frame[list(map(table.column, _COLUMNS))].itertuples():
        status = given.strip().upper().replace("_", " ").replace("-", " ")
        if status not in (*_VOID[:-1], *_STANDING, *_STANDING_ENDED):
            mend = "Import the file as Prolific wrote it."
            raise table.error(f"{given!r} is no status of Prolific's.", mend, row)
        found[person.strip().lower(), session.strip().lower()] = status
    return found


def _mark(study: Study, round_: Round, one: Participant, status: str, work: list[Entry]) -> None:
    """Record a status. Void work stays on record, and counts again if a later export says so."""
    is_void = status in _VOID
    if is_void != one.is_void:
        for assignment in (entry.assignment for entry in work):
            given = [g for g in read_given(study, assignment) if g.status != REJECTED]
            if given and not round_.is_open:
                raise InputError(
                    f"Round {round_.name} is closed, and this export changes which work counts.",
                    f"To accept it, run `tercet round reopen {round_.name}` first.",
                )
            if given:
                void = Given(REJECTED, {}, "", submitted_at=given[-1].submitted_at)
                append_given(study, assignment, void if is_void else given[-1])
    if one.ending is None and (is_void or status in _STANDING_ENDED):
        one = one._replace(ending="out of time")
        mark_left(study, round_, one.account)
    save_participant(study, round_, one._replace(status=status, is_void=is_void))


def _report(study: Study, round_: Round, marked: Counter[str]) -> list[str]:
    counts = ", ".join(f"{status.lower()} {n:,}" for status, n in marked.most_common())
    void = with_void_work(study, round_)
    lines = [f"Round {round_.name} has {counted(marked.total(), 'participant')}: {counts}."]
    if void:
        lines.append(
            f"The work of {counted(len(void), 'participant')} is returned, rejected or unknown to "
            "Prolific. It gives no votes, and its items go to others."
        )
    return lines
