"""Finds votes that were imported twice, into two rounds: in two copies of a study, or in one."""

from collections import defaultdict
from sqlite3 import Connection
from typing import NamedTuple

from tercet.study.records.rounds import IMPORTED

_CONTENT = "item, annotator, status, reason, answers, submitted_at"
Content = set[tuple[object, ...]]


class _Round(NamedTuple):
    """A round of imported votes, with the rows of each import in turn."""

    name: str
    imports: list[Content]

    def has_an_import_of(self, other: "_Round") -> bool:
        rows = set().union(*self.imports)
        return any(one <= rows for one in other.imports)

    def is_same(self, other: "_Round") -> bool:
        """A few equal votes prove nothing, since people may give them again in a later round."""
        if self.name != other.name:
            return self.imports[0] == other.imports[0]
        return self.has_an_import_of(other) or other.has_an_import_of(self)


def _openings(db: Connection) -> set[int]:
    query = "SELECT opened_at FROM rounds WHERE kind = ?"
    return {opened for (opened,) in db.execute(query, (IMPORTED.name,))}


def _rounds(db: Connection, openings: set[int]) -> dict[int, _Round]:
    found = {}
    for number, name, opened in db.execute("SELECT id, name, opened_at FROM rounds").fetchall():
        if opened not in openings:
            continue
        imports: dict[int, Content] = defaultdict(set)
        query = f"SELECT recorded_at, {_CONTENT} FROM submissions WHERE round = ? ORDER BY id"
        for moment, *row in db.execute(query, (number,)):
            imports[moment].add(tuple(row))
        if imports:
            found[opened] = _Round(name, list(imports.values()))
    return found


def opened_twice(ours: Connection, theirs: Connection) -> dict[int, int]:
    """Pair the rounds that two copies each made for the same file.

    Returns:
        The later opening time of each pair, with the earlier. A round is known by that time.
    """
    here, there = _openings(ours), _openings(theirs)
    if here <= there or there <= here:
        return {}
    pairs, unpaired = {}, _rounds(theirs, there - here)
    for opened, round_ in _rounds(ours, here - there).items():
        if twin := next((at for at, one in unpaired.items() if round_.is_same(one)), None):
            pairs[max(opened, twin)] = min(opened, twin)
            del unpaired[twin]
    return pairs


def round_that_has(db: Connection, newest: int) -> str | None:
    """Name another round that already has each of the `newest` submissions, if there is one."""
    query = f"SELECT round, {_CONTENT} FROM submissions ORDER BY id DESC LIMIT ? OFFSET ?"
    new = db.execute(query, (newest, 0)).fetchall()
    held: dict[int, Content] = defaultdict(set)
    for number, *row in db.execute(query, (-1, newest)):
        held[number].add(tuple(row))
    rounds, rows = {row[0] for row in new}, {row[1:] for row in new}
    names = dict(db.execute("SELECT id, name FROM rounds"))
    return next((names[n] for n in sorted(held) if n not in rounds and rows <= held[n]), None)
