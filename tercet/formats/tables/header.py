"""Finds the header among the first rows, or that there is none, and names the columns."""

import re
from collections import Counter
from collections.abc import Sequence

from tercet.core.text import name_key, normalise
from tercet.formats.tables.table import TEXT_NAMES, ends_sentence, is_prose

Row = Sequence[str]

SAMPLE_ROWS = 200
_LOWEST_HEADER = 40
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ -]*")
_USUAL_NAME = re.compile(
    "|".join(map(name_key, TEXT_NAMES))
    + "|u?id|(item|task|annotator|worker|rater|coder|user|sentence|hit|assignment)(id)?"
    + r"|(annotator|ann|worker|rater|coder|judge|label|vote)\d+|label|answer|question|category"
)
_UNNAMED = re.compile(r"column \d+")
_DIGITS = re.compile(r"\d+")
_LONG_FOR_A_NAME = 7  # words
NO_HEADER = "the first row is data, so the columns are named by position"


def usual_names(row: Row) -> int:
    """Count the cells that are common names of columns."""
    return sum(0 < len(cell) < 40 and bool(_USUAL_NAME.fullmatch(name_key(cell))) for cell in row)


def is_unnamed(column: str) -> bool:
    """Say whether a column's name was made up because its header cell was blank."""
    return bool(_UNNAMED.fullmatch(column))


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, filter(None, row))))


def find_header(rows: Sequence[Row]) -> int | None:
    """Return the header's position: the first row, unless a later one is clearly the header."""
    used = [number for number, row in enumerate(rows) if filled(row)]
    if not used:
        return None
    best = used[0]
    # The last row is no candidate: a header has data under it.
    for number in used[1:-1][:_LOWEST_HEADER]:
        if _outranks(rows, number, best) and _could_be_names(rows, number):
            best = number
    return best


def _outranks(rows: Sequence[Row], later: int, earlier: int) -> bool:
    row, rival = rows[later], rows[earlier]
    size, rival_size = filled(row), filled(rival)
    known, rival_known = usual_names(row), usual_names(rival)
    set_apart = not filled(rows[later - 1])
    if known != rival_known:
        if known < rival_known:
            return False
        return size > rival_size or (size > 1 and (known > 1 or set_apart))
    widest_above = max(map(filled, rows[earlier:later]))
    if rival_size == 1 and size == 2 and not rival[0].strip() and not set_apart:
        return False  # a header whose first cell is blank, as pandas writes it
    if known:
        return size > widest_above
    if _is_remark(rival) and not _is_remark(row):
        # A row under one like itself is data, and taking it would drop those above it.
        above = rows[later - 1]
        return set_apart or (size >= rival_size and (_is_remark(above) or filled(above) < size))
    return size > widest_above and (set_apart or 2 * widest_above <= size)


def _is_remark(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return cells[0].startswith("# ") or cells[0].endswith(":") or " = " in cells[0]


def _could_be_names(rows: Sequence[Row], number: int) -> bool:
    """Names are not all numbers, and do not come back as values in their own columns."""
    row = rows[number]
    below = [other for other in rows[number + 1 :] if list(other) != list(row)]
    names = {column: cell for column, cell in enumerate(row) if cell.strip()}
    numbers = [bool(_NUMBER.fullmatch(cell.strip())) for cell in names.values()]
    known = usual_names(row)
    if numbers[0] or (any(numbers) and not known):
        return False
    if known and usual_names(next(filter(filled, below), ())) >= known:
        return False  # values such as worker1 and label2
    return not any(
        column < len(other) and other[column] == cell
        for column, cell in names.items()
        for other in below
    )


def is_data(rows: Sequence[Row]) -> bool:
    """Say whether the first row looks like the rows below it, so that there is no header."""
    first = [cell.strip() for cell in rows[0]]
    below = [row for row in rows[1:] if filled(row) and list(row) != list(rows[0])]
    columns = [
        [row[number].strip() for row in below if number < len(row) and row[number].strip()]
        for number in range(len(first))
    ]
    if not below or (not first[0] and len(columns[0]) == len(below)):
        return False  # pandas leaves the first name blank
    if spells_out(first, below[0]):
        return False
    pairs = [(cell, values) for cell, values in zip(first, columns, strict=True) if cell and values]
    verdicts = [_is_like(cell, values) for cell, values in pairs]
    if True not in verdicts:
        return False
    # A whole sentence is no name, even beside a label that only the first row has.
    sentence = any(
        like and cell.endswith(".") and is_prose(cell)
        for like, (cell, _) in zip(verdicts, pairs, strict=True)
    )
    return False not in verdicts or (sentence and not usual_names(first))


def spells_out(header: Row, row: Row) -> bool:
    """Say whether a row is more headings, as "Start Date" is under ``StartDate``."""
    pairs = zip(header, row, strict=False)
    echoes = [
        name_key(name) == name_key(cell) and len(name.split()) < len(cell.split())
        for name, cell in pairs
    ]
    return 2 <= sum(echoes) < len(echoes)


def _is_like(cell: str, values: Sequence[str]) -> bool | None:
    """Say whether a cell could be one of a column's values. None where that cannot be told."""
    if cell in values:
        return True
    shape = _DIGITS.sub("0", cell)
    if shape != cell and 2 * sum(_DIGITS.sub("0", one) == shape for one in values) > len(values):
        # Numbers and ids. Raters may be numbered too, so that alone shows nothing.
        return None if _NUMBER.fullmatch(cell) else True
    if usual_names([cell]):
        return False
    if 2 * sum(bool(_NUMBER.fullmatch(one)) for one in values) > len(values):
        return None if _NUMBER.fullmatch(cell) else False
    if 2 * sum(map(is_prose, values)) > len(values):
        if not is_prose(cell):
            return False
        is_long = len(cell.split()) >= _LONG_FOR_A_NAME or len(cell) >= min(map(len, values)) > 20
        return True if is_long or ends_sentence(cell) else None
    # Where most values come back, a new one is no value.
    alone = sum(count == 1 for count in Counter(values).values())
    return False if 4 * alone <= len(values) or is_prose(cell) else None


def column_names(header: Row, above: Row = ()) -> list[str]:
    """Return distinct, tidy names. Repeated names take the group names in the row above."""
    names = [normalise(cell.replace("\ufeff", "")) for cell in header]
    given = [name for name in names if name]
    if len(set(given)) < len(given) and filled(above) > 1:
        group = ""
        for column, name in enumerate(names):
            group = normalise(above[column] if column < len(above) else "") or group
            names[column] = f"{group} {name}".strip() if given.count(name) != 1 else name
    taken: dict[str, int] = {}
    distinct = []
    for column, name in enumerate(names, start=1):
        base = name = name or f"column {column}"
        while name in taken:
            taken[base] += 1
            name = f"{base} ({taken[base]})"
        taken[name] = 1
        distinct.append(name)
    return distinct


def preamble_note(rows: Sequence[Row], header: int, unit: str) -> list[str]:
    """Say what was passed over above the header."""
    above = [" ".join(filter(None, row)) for row in rows[:header] if filled(row)]
    if not above:
        return []
    return [f"the header is {unit}, below {normalise(above[0])[:40]!r}"]
