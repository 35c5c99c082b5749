"""Compares a submission with those that its round has: is it news, a repeat or a change?"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from typing import Literal, NamedTuple

from tercet.core.submissions import (
    ANSWERED,
    PLANNED,
    REJECTED,
    REPLACING,
    RETRACTED,
    REVISIT,
    SECOND_LOOK,
    UNASSIGNED,
)
from tercet.study.folder import Study
from tercet.study.records.annotators import names_by_key
from tercet.study.records.lineage import current_label, current_target, votes_moved_to
from tercet.study.store import now


class Row(NamedTuple):
    """A submission as the store has it."""

    item: str
    annotator: str
    status: str
    reason: str
    answers: str
    source_id: str
    submitted_at: int | None
    seconds: float | None
    comment: str
    file: str
    asked: str
    author: str

    def speaks_of(self, question: str) -> bool:
        return not self.asked or question in json.loads(self.asked)


class RoundRows:
    """A round's submissions, to compare incoming ones with.

    One person's rows on one item can be under several names, and under the item's earlier texts.
    """

    def __init__(self, study: Study, rows: list[tuple[int, Row]]) -> None:
        self._person = names_by_key(study)
        self._moved = votes_moved_to(study)
        self._spelt = cache(lambda answers: _in_current_spelling(study, answers))
        self._before: dict[str, list[tuple[int, Row]]] = defaultdict(list)
        self._own: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for recorded_at, row in rows:
            self._before[self._item(row)].append((recorded_at, row))
            self.add(row)

    def add(self, row: Row) -> None:
        self._own[self._item(row), self._person[row.annotator]].append(row)

    def _item(self, row: Row) -> str:
        return self._moved.get(row.item, row.item)

    def _by_person(self, row: Row) -> list[Row]:
        return self._own.get((self._item(row), self._person[row.annotator]), [])

    def _by_name(self, row: Row) -> list[Row]:
        return _under_name(self._by_person(row), row)

    def _earlier(self, row: Row) -> list[Row]:
        """Return the rows under this very name and text, with the retractions among them."""
        rows = self._by_name(row)
        return [one for one in rows if one.item == row.item or one.status == RETRACTED]

    def _answers(self, row: Row) -> Mapping[str, str]:
        return self._spelt(row.answers) if row.status == ANSWERED else {}

    def _status(self, row: Row) -> str:
        by_another = row.author and self._person.get(row.author) != self._person[row.annotator]
        return UNASSIGNED if by_another else row.status

    def _same(self, one: Row, other: Row) -> bool:
        return (
            (self._status(one), one.submitted_at) == (self._status(other), other.submitted_at)
            and one.comment == other.comment
            and (one.reason == other.reason or SECOND_LOOK in (one.reason, other.reason))
            and (self._status(one) != ANSWERED or self._answers(one) == self._answers(other))
        )

    def _standing(self, rows: list[Row], incoming: Row) -> dict[str, str]:
        """Return what the rows leave standing, on the questions that `incoming` speaks of."""
        standing: dict[str, str] = {}
        for row in (one for one in rows if self._status(one) in REPLACING):
            standing = {name: label for name, label in standing.items() if not row.speaks_of(name)}
            standing |= self._answers(row)
        return {name: label for name, label in standing.items() if incoming.speaks_of(name)}

    def is_first(self, row: Row) -> bool:
        """Say whether the round has nothing from this person on this item."""
        return not self._by_person(row)

    def has(self, row: Row) -> bool:
        return any(self._same(one, row) for one in self._earlier(row))

    def undoes(self, row: Row) -> bool:
        return row.submitted_at is None and row.status == ANSWERED and self.has(row)

    def has_second_look(self, row: Row) -> bool:
        """Whatever follows a second look is one too, until a retraction clears the slate."""
        for one in reversed(self._by_name(row)):
            if one.status == RETRACTED or one.reason == SECOND_LOOK:
                return RETRACTED not in (one.status, row.status)
        return False

    def needs_second_look(self, row: Row) -> bool:
        """A revisit in a round of its own is told from the first pass already."""
        return row.reason != REVISIT or self.has_second_look(row) or self.changes_first_answers(row)

    def changes_reason(self, row: Row) -> bool:
        earlier = [one.reason for one in self._by_name(row) if one.status in REPLACING]
        return {*earlier[-1:], row.reason} == {PLANNED, REVISIT}

    def _held(self, row: Row) -> list[Row]:
        """Return what the study had from this person on this item, before this import."""
        person = self._person[row.annotator]
        return [
            one
            for _, one in self._before.get(self._item(row), ())
            if self._person[one.annotator] == person and one.status in REPLACING
        ]

    def changes_first_answers(self, row: Row) -> bool:
        return self.changes_answers(row) and _under_name(self._held(row), row)[-1].reason != REVISIT

    def changes_answers(self, row: Row, *, any_name: bool = False) -> bool:
        """Filling in a blank changes nothing, and nor does a row that is older than the answers."""
        earlier = self._held(row) if any_name else _under_name(self._held(row), row)
        if not earlier or self._status(row) not in REPLACING:
            return False
        newest = max(one.submitted_at or 0 for one in earlier)
        if row.status == RETRACTED or (row.submitted_at or newest) < newest:
            return False
        return not self._standing(earlier, row).items() <= self._answers(row).items()

    def had_colleagues_answer(self, row: Row) -> bool:
        return any(
            one.status == ANSWERED
            and one.annotator != row.annotator
            and recorded_at < (row.submitted_at or now())
            for recorded_at, one in self._before[self._item(row)]
        )

    def judge(
        self, row: Row, is_last: bool, old_files: Collection[str]
    ) -> Literal["new", "known", "stale"]:
        if not self.has(row):
            # Correcting the text in an old file does not bring back what was retracted.
            rows = self._by_name(row)
            was_retracted = rows and rows[-1].status == RETRACTED
            return "stale" if was_retracted and any(self._same(r, row) for r in rows) else "new"
        if not is_last or self._status(row) not in (*REPLACING, REJECTED):
            return "known"
        # What is news under its own name and text is stored, so that an undo loses nothing.
        if self._judge_after(self._earlier(row), row, old_files) == "new":
            return "new"
        is_known = self._judge_after(self._by_person(row), row, old_files) == "known"
        return "known" if is_known else "stale"

    def _judge_after(
        self, earlier: list[Row], row: Row, old_files: Collection[str]
    ) -> Literal["new", "known", "stale"]:
        """Judge a row that the study has had before, by what has come since."""
        if row.submitted_at is None and row.status != REJECTED:
            newest = [one for one in earlier if self._status(one) in REPLACING][-1]
            alike = newest.asked != row.asked and newest.status == row.status == ANSWERED
            if self._same(newest, row) or (
                alike and self._standing(earlier, row) == self._answers(row)
            ):
                return "known"
        else:
            # The source's times settle the order, so only another verdict on this work differs.
            newest = [one for one in earlier if one.submitted_at == row.submitted_at][-1]
            if earlier[-1].status == RETRACTED:
                return "stale"
            if REJECTED not in (row.status, newest.status) or self._same(newest, row):
                return "known"
        from_file = [one for one in self._earlier(row) if one.file == row.file]
        repeats_itself = row.file in old_files or any(self._same(f, row) for f in from_file[-1:])
        return "stale" if repeats_itself or newest.status == RETRACTED else "new"


def _under_name(persons_rows: list[Row], row: Row) -> list[Row]:
    """A retraction holds for the person, whichever of their names it was given."""
    return [r for r in persons_rows if r.annotator == row.annotator or r.status == RETRACTED]


def _in_current_spelling(study: Study, answers: str) -> dict[str, str]:
    given = [(current_target(study, name), label) for name, label in json.loads(answers).items()]
    return {one.name: current_label(study, one, label) for one, label in given}
