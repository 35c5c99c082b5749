"""The union of two copies of a store. The same events result, whichever takes in the other."""

import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, count
from operator import itemgetter
from sqlite3 import Connection
from typing import Any

from tercet.study.folder import Study
from tercet.study.repeated_imports import opened_twice
from tercet.study.tables import TABLES, columns_of, rewriting_history

Row = tuple[Any, ...]
Pick = Callable[[Row], Any]

_LONGEST_ROUND_NAME = 20


@dataclass(frozen=True)
class Union:
    """What came from the other copy.

    Attributes:
        added: the number of new rows in each table.
        rounds: each new round's name there, and its name here.
    """

    added: Counter[str]
    rounds: dict[str, str]


def unite(study: Study, other: Study) -> Union:
    """Add what `other` has. Both must have forgotten the same people, and must not conflict."""
    added: Counter[str] = Counter()
    with study.store.writing() as db, other.store.reading() as theirs, rewriting_history(db):
        before = {name: _size(db, name) for name in TABLES}
        round_of, names = _unite_rounds(db, theirs)
        for name, table in TABLES.items():
            if table.merged == "events":
                _unite_events(db, name, _rows(theirs, name, round_of))
            elif table.merged == "rows" or name in _ON_CONFLICT:
                _insert(db, name, _rows(theirs, name, round_of), _ON_CONFLICT.get(name, "NOTHING"))
        _unite_assignments(db, _rows(theirs, "assignments", round_of))
        added.update({name: _size(db, name) - size for name, size in before.items()})
    return Union(+added, names)


# What becomes of a row that both copies have, where it can have changed in either.
_ON_CONFLICT = {
    "items": "UPDATE SET details = json_patch(excluded.details, details) "
    "WHERE text NOT NULL AND EXISTS (SELECT key FROM json_each(excluded.details) "
    "EXCEPT SELECT key FROM json_each(items.details))",
    "annotators": "UPDATE SET kind = excluded.kind, kind_is_stated = 1 "
    "WHERE excluded.kind_is_stated AND NOT kind_is_stated",
    "members": "UPDATE SET has_left = 1 WHERE excluded.has_left AND NOT has_left",
    "splits": "UPDATE SET given_by = 'imported, ' || replace(excluded.given_by, 'imported, ', '') "
    "WHERE given_by = 'imported' AND excluded.given_by != 'imported'",
}


def _size(db: Connection, table: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def _rows(db: Connection, table: str, round_of: Mapping[int, int] | None = None) -> list[Row]:
    """Read a table in the order of its first column, with its rounds under their new ids."""
    columns = columns_of(db, table)
    rows = db.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall()
    if round_of is None or "round" not in columns:
        return rows
    at = columns.index("round")
    return [(*row[:at], round_of.get(row[at]), *row[at + 1 :]) for row in rows]


def _insert(db: Connection, table: str, rows: Iterable[Row], on_conflict: str = "") -> None:
    places = ", ".join("?" * len(columns_of(db, table)))
    ending = on_conflict and f" ON CONFLICT DO {on_conflict}"
    db.executemany(f"INSERT INTO {table} VALUES ({places}){ending}", rows)


def _picking(db: Connection, table: str, columns: Iterable[str]) -> Pick:
    return itemgetter(*map(columns_of(db, table).index, columns))


def _numbered(values: Iterable[Hashable]) -> list[tuple[Hashable, int]]:
    """Tell equal values apart by how many came before."""
    seen: Counter[Hashable] = Counter()
    numbered = []
    for value in values:
        numbered.append((value, seen[value]))
        seen[value] += 1
    return numbered


def _interleaved(
    ours: Sequence[Row], theirs: Sequence[Row], identity: Pick, time: Pick
) -> list[tuple[Row, str]]:
    """Return each event once, with who has it: ``both``, ``ours`` or ``theirs``.

    Each copy's own order stands even where its clock went back.
    """
    our_keys, their_keys = (_numbered(map(identity, rows)) for rows in (ours, theirs))
    shared = set(our_keys) & set(their_keys)

    def timed(rows: Sequence[Row], keys: Sequence[object], side: str) -> list[tuple[int, Row, str]]:
        events = zip(accumulate(map(time, rows), max), rows, keys, strict=True)
        return [(at, row, "both" if key in shared else side) for at, row, key in events]

    news = [one for one in timed(theirs, their_keys, "theirs") if one[2] != "both"]
    merged = heapq.merge(timed(ours, our_keys, "ours"), news, key=itemgetter(0))
    return [(row, side) for _, row, side in merged]


def events_apart(db: Connection, table: str, theirs: Sequence[Row]) -> list[tuple[Row, str]]:
    """As `_interleaved`, for one of the logs."""
    identity = _picking(db, table, (*TABLES[table].identity, "recorded_at"))
    return _interleaved(_rows(db, table), theirs, identity, _picking(db, table, ["recorded_at"]))


def _unite_events(db: Connection, name: str, theirs: Sequence[Row]) -> None:
    table, events = TABLES[name], events_apart(db, name, theirs)
    if table.content:
        events = _without_repeats(events, _picking(db, name, (*table.identity, *table.content)))
    if any(side == "theirs" for _, side in events):
        db.execute(f"DELETE FROM {name}")
        _insert(db, name, ((number, *row[1:]) for number, (row, _) in enumerate(events, 1)))


def _without_repeats(events: list[tuple[Row, str]], content: Pick) -> list[tuple[Row, str]]:
    """Where both copies imported one file, the later import must not undo a correction."""
    unmatched: Counter[tuple[Hashable, str]] = Counter()
    kept = []
    for row, side in events:
        if side != "both":
            other = (content(row), "ours" if side == "theirs" else "theirs")
            if unmatched[other]:
                unmatched[other] -= 1
                continue
            unmatched[other[0], side] += 1
        kept.append((row, side))
    return kept


def _unite_rounds(db: Connection, theirs: Connection) -> tuple[dict[int, int], dict[str, str]]:
    """Number all rounds in the order of their opening, since that decides which answer is first.

    Returns:
        The new id of each of their rounds, and the name here of each one that is new.
    """
    opened = _picking(db, "rounds", ["opened_at"])
    our_rows, their_rows = _rows(db, "rounds"), _rows(theirs, "rounds")
    if earlier := opened_twice(db, theirs):
        at = columns_of(db, "rounds").index("opened_at")
        our_rows, their_rows = (
            sorted(((*r[:at], earlier.get(r[at], r[at]), *r[at + 1 :]) for r in rows), key=opened)
            for rows in (our_rows, their_rows)
        )
        db.executemany("UPDATE rounds SET opened_at = ?2 WHERE opened_at = ?1", earlier.items())
    rounds = _interleaved(our_rows, their_rows, opened, opened)
    id_of = {opened(row): number for number, (row, _) in enumerate(rounds, 1)}
    moved = {row[0]: n for n, (row, side) in enumerate(rounds, 1) if side != "theirs"}
    _renumber_rounds(db, {old: new for old, new in moved.items() if old != new})
    news = [row for row, side in rounds if side == "theirs"]
    # Folders are named after rounds, and on some disks case makes no difference.
    taken = {row[1].casefold() for row, side in rounds if side != "theirs"}
    reserved, names = taken | {row[1].casefold() for row in news}, {}
    for row in news:
        others = (f"{row[1][: _LONGEST_ROUND_NAME - 4]}-{n}" for n in count(2))
        free = next(name for name in others if name.casefold() not in reserved)
        names[row[1]] = name = free if row[1].casefold() in taken else row[1]
        reserved.add(name.casefold())
        _insert(db, "rounds", [(id_of[opened(row)], name, *row[2:])])
    closed = theirs.execute("SELECT closed_at, opened_at FROM rounds WHERE closed_at NOT NULL")
    query = "UPDATE rounds SET closed_at = ? WHERE opened_at = ? AND closed_at IS NULL"
    db.executemany(query, closed)
    return {row[0]: id_of[opened(row)] for row in their_rows}, names


def _renumber_rounds(db: Connection, moved: Mapping[int, int]) -> None:
    db.create_function("moved", 1, moved.get)
    places = [(name, "round") for name in TABLES if "round" in columns_of(db, name)]
    for table, column in [("rounds", "id"), *places] if moved else ():
        # By way of negative ids, so that no two rounds share one meanwhile.
        db.execute(f"UPDATE {table} SET {column} = -moved({column}) WHERE moved({column}) NOT NULL")
        db.execute(f"UPDATE {table} SET {column} = -{column} WHERE {column} < 0")


def _unite_assignments(db: Connection, theirs: Sequence[Row]) -> None:
    """Theirs go after ours, so that what this copy has handed out keeps its place."""
    ours = {row[1:4]: row[0] for row in _rows(db, "assignments")}  # by round, item and annotator
    free = count(max(ours.values(), default=0) + 1)
    id_of = {row[0]: ours.get(row[1:4]) or next(free) for row in theirs}
    news = (row for row in theirs if row[1:4] not in ours)
    _insert(db, "assignments", ((id_of[row[0]], *row[1:-1], id_of.get(row[-1])) for row in news))
