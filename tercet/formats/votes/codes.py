"""Cells as integer codes, and which cells are one label however they were typed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.kinds import split_choices
from tercet.core.text import label_key, normalise


def coded(cells: pd.Series | Sequence[str | None]) -> pd.Categorical:
    """Return cells as a categorical in which a blank is missing."""
    codes, values = pd.factorize(cells if isinstance(cells, pd.Series) else _texts(cells))
    blank = np.flatnonzero(values == "")
    if blank.size:
        codes = np.where(codes == blank[0], -1, codes - (codes > blank[0]))
        values = values.delete(blank[0])
    # The public constructor would hash every id again, to check that they are distinct.
    dtype = pd.CategoricalDtype._from_fastpath(values, ordered=False)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def _texts(cells: Sequence[str | None]) -> pd.Series:
    return pd.Series([cell or "" for cell in cells], dtype=str)


def renamed(cells: pd.Categorical, names: pd.Series | Sequence[str | None]) -> pd.Categorical:
    """Give each category a new name. Equal names merge, and a blank or None is missing."""
    new = coded(names)
    codes = np.append(new.codes, -1)[cells.codes]
    return pd.Categorical.from_codes(codes, dtype=new.dtype, validate=False)


def repeated(value: str | None, times: int) -> pd.Categorical:
    return coded([value]).take(np.zeros(times, dtype=np.intp))


def only(cells: pd.Categorical, rows: NDArray[np.bool_]) -> pd.Categorical:
    """Blank every cell outside the rows."""
    codes = np.where(rows, cells.codes, -1)
    return pd.Categorical.from_codes(codes, dtype=cells.dtype, validate=False)


def stacked(pieces: Sequence[pd.Categorical]) -> pd.Categorical:
    """Join categoricals end to end."""
    if len(pieces) == 1:
        return pieces[0]
    names = coded(pd.concat([pd.Series(piece.categories, dtype=str) for piece in pieces]))
    starts = np.cumsum([0, *(len(piece.categories) for piece in pieces)])
    codes = [
        np.append(names.codes[start:end], -1)[piece.codes]
        for piece, start, end in zip(pieces, starts, starts[1:], strict=False)
    ]
    return pd.Categorical.from_codes(np.concatenate(codes), dtype=names.dtype, validate=False)


def together(pieces: Sequence[pd.Categorical]) -> NDArray[np.intp]:
    """Number the distinct combinations of several columns' values. A blank is a value."""
    codes = np.zeros(len(pieces[0]), dtype=np.intp)
    for piece in pieces:
        codes = pd.factorize(codes * (len(piece.categories) + 1) + piece.codes + 1)[0]
    return codes


def joined(pieces: Sequence[pd.Categorical]) -> pd.Categorical:
    """Write each row's values as one name, such as ``batch 1 | 7``. All blank is missing."""
    codes = together(pieces)
    first = np.unique(codes, return_index=True)[1]
    columns = []
    for piece in pieces:
        values = [normalise(value).replace("|", "\\|") for value in piece.categories.tolist()]
        columns.append(np.array([*values, ""], dtype=object)[piece.codes[first]])
    names = [" | ".join(row) if any(row) else "" for row in zip(*columns, strict=True)]
    return coded(names).take(codes)


def split_name(name: str) -> list[str]:
    """Return the values that `joined` wrote."""
    return [value.replace("\\|", "|") for value in name.split(" | ")]


def tally(cells: pd.Categorical) -> NDArray[np.intp]:
    """Count the rows of each category."""
    return np.bincount(cells.codes[cells.codes >= 0], minlength=len(cells.categories))


def first_rows(keys: pd.Categorical, among: NDArray[np.bool_] | None = None) -> NDArray[np.intp]:
    """Return the first position of each category, or -1 for one with no row."""
    rows = np.flatnonzero(keys.codes >= 0 if among is None else among & (keys.codes >= 0))[::-1]
    first = np.full(len(keys.categories), -1, dtype=np.intp)
    first[keys.codes[rows]] = rows
    return first


def departures(cells: pd.Categorical, keys: pd.Categorical) -> NDArray[np.intp]:
    """Return the rows whose value is not the first one given under the same key."""
    given = (cells.codes >= 0) & (keys.codes >= 0)
    if not given.any():
        return np.empty(0, dtype=np.intp)
    expected = cells.codes[first_rows(keys, given)[keys.codes]]
    return np.flatnonzero(given & (cells.codes != expected))


def above_chance(items: NDArray[np.integer], labels: NDArray[np.integer]) -> float:
    """Return a rough κ for votes given as codes, to judge a reading by. It is NaN if undefined."""
    given = (items >= 0) & (labels >= 0)
    items, labels = items[given].astype(np.int64), labels[given]
    per_item, per_label = np.bincount(items), np.bincount(labels)
    per_cell = np.unique(items * len(per_label) + labels, return_counts=True)[1]
    pairs = (per_item * (per_item - 1)).sum()
    if not pairs or np.count_nonzero(per_label) < 2:
        return np.nan
    chance = (per_label * (per_label - 1)).sum() / (len(labels) * (len(labels) - 1))
    return float(((per_cell * (per_cell - 1)).sum() / pairs - chance) / (1 - chance))


def is_number(name: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", name))


def natural_order(name: str) -> tuple[float, list[str]]:
    """A sort key that puts 2 before 10, alone or within a name."""
    number = float(name) if is_number(name) else np.inf
    return number, [piece.zfill(20) for piece in re.split(r"(\d+)", name)]


# What a box that is not ticked looks like, as people, R and pandas write it.
NOT_TICKED = ("", "0", "false", "f", "no", "n", "-", "na", "n/a", "nan", "null", "none", "<na>")

_LIST = re.compile(r"""\s*\[\s*(["'\d].*)?\]\s*""", re.DOTALL)
_BETWEEN_CHOICES = re.compile(r"[;|\n]")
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
    orders = {tuple(map(label_key, _BETWEEN_CHOICES.split(cell))) for cell in cells}
    shuffled = Counter(tuple(sorted(parts)) for parts in orders)
    alone.update(part for parts, count in shuffled.items() if count > 1 for part in parts)
    sets = [_members(cell, alone) for cell in cells]
    if all(members is None for members in sets):
        return None
    return [
        [
            label
            for label in (_BETWEEN_CHOICES.split(cell) if members is None else members)
            if label.strip()
        ]
        for cell, members in zip(cells, sets, strict=True)
    ]


def _members(cell: str, alone: set[str]) -> list[str] | None:
    if is_list(cell):
        return split_choices(cell)
    # "a; b" is a set only if a and b are also answers on their own.
    parts = split_choices(cell) if re.search(r"[;|\n]|\D,|, ", cell) else []
    known = sum(label_key(part) in alone for part in parts)
    return parts if len(parts) > 1 and known > len(parts) // 2 else None
