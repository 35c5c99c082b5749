"""Which cells are one label, or one set of labels, however they were typed."""

import re
import unicodedata
from collections import Counter

from tercet.core.kinds import split_choices
from tercet.core.text import label_key

# What a box that is not ticked looks like, as people, R and pandas write it.
NOT_TICKED = ("", "0", "false", "f", "no", "n", "-", "na", "n/a", "nan", "null", "none", "<na>")

_LIST = re.compile(r"""\s*\[\s*(["'\d].*)?\]\s*""", re.DOTALL)
_DECIMAL_COMMA = re.compile(r"([-+]?\d+),(\d\d?)")
_EXPONENT = re.compile(r"-?[0-9](\.[0-9]+)?e[-+]0[0-9]")


def answer_key(label: str) -> str:
    """Like `label_key`, and also blind to full-width letters, decimal commas and exponents."""
    key = label_key(unicodedata.normalize("NFKC", label).replace("\u2212", "-"))
    if decimal := _DECIMAL_COMMA.fullmatch(key):
        return f"{decimal[1]}.{decimal[2]}"
    return label_key(f"{float(key):.12g}") if _EXPONENT.fullmatch(key) else key


def is_list(cell: str) -> bool:
    return bool(_LIST.fullmatch(cell))


def as_sets(cells: list[str]) -> list[list[str]] | None:
    """Return the labels in each of a column's distinct cells, if it is multiple choice."""
    alone = set(map(label_key, cells))
    # "a; b" beside "b; a" shows that a and b are labels, even if neither is ever given alone.
    orders = {tuple(map(label_key, re.split("[;|]", cell))) for cell in cells}
    shuffled = Counter(tuple(sorted(parts)) for parts in orders)
    alone.update(part for parts, count in shuffled.items() if count > 1 for part in parts)
    sets = [_members(cell, alone) for cell in cells]
    if all(members is None for members in sets):
        return None
    return [
        [
            label
            for label in (re.split("[;|]", cell) if members is None else members)
            if label.strip()
        ]
        for cell, members in zip(cells, sets, strict=True)
    ]


def _members(cell: str, alone: set[str]) -> list[str] | None:
    if is_list(cell):
        return split_choices(cell)
    # "a; b" is a set only if a and b are also answers on their own.
    parts = split_choices(cell) if re.search(r"[;|]|\D,|, ", cell) else []
    known = sum(label_key(part) in alone for part in parts)
    return parts if len(parts) > 1 and known > len(parts) // 2 else None
