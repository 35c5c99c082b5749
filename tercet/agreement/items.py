"""What is known of the items: their texts, contexts, groups, and the columns that slice them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tercet.agreement.coded import Codes
from tercet.core.errors import InputError, listing, suggestion
from tercet.core.items import read_fields
from tercet.core.text import name_key

SLICED_ANYWAY = ("source", "category")
_COLUMNS = ("text", "context", "group", *SLICED_ANYWAY)
_TAKEN = (*_COLUMNS, "round", "guidelines", "latest", "exclusion")


def _details(items: pd.DataFrame, wanted: Sequence[str]) -> dict[str, pd.Series]:
    """Return a column for each wanted detail, under the name that its slices will have."""
    cells = items["details"].astype(object) if "details" in items else pd.Series(dtype=object)
    held = {cell: read_fields(cell) for cell in cells.dropna().unique()}
    names = {name_key(name): name for one in held.values() for name in one}
    columns = {}
    for given in wanted:
        if (name := names.get(name_key(given))) is not None:
            values = cells.map({cell: one.get(name) for cell, one in held.items()})
            columns[f"{name} (detail)" if name in _TAKEN else name] = values
        elif given in SLICED_ANYWAY and given in items:
            columns[given] = items[given]
        else:
            known = [*names.values(), *(name for name in SLICED_ANYWAY if name in items)]
            raise InputError(
                f"The items have no detail {given!r} to slice by.",
                f"{suggestion(given, known)}They have {listing(known)}."
                if known
                else "Keep that column as a detail when you collect the items.",
            )
    return columns


@dataclass(frozen=True)
class Topics:
    """The category or source of every item code (-1 if unknown), and what the codes stand for."""

    code: Codes
    names: list[str]


@dataclass(frozen=True)
class ItemFacts:
    """`known` is indexed by item, and `names` are the coded items.

    Attributes:
        details: the columns of `known` by which the user asked to slice.
    """

    known: pd.DataFrame
    names: pd.Index
    details: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, items: pd.DataFrame | None, names: pd.Index, slice_by: Sequence[str] = ()
    ) -> "ItemFacts":
        if items is None:
            items = pd.DataFrame()
        if "id" in items:
            items = items.set_index("id")
        if "category" not in items:
            items = items.rename(columns={"bias_type": "category"})
        details = _details(items, slice_by) if slice_by else {}
        known = items[[name for name in _COLUMNS if name in items]].assign(**details)
        return cls(known, names, tuple(details))

    @property
    def sliced_by(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*SLICED_ANYWAY, *self.details]))

    @cached_property
    def _rows(self) -> Codes:
        index = self.known.index
        if index.equals(self.names):
            return np.arange(len(index))
        first = np.flatnonzero(~index.duplicated())
        rows: Codes = np.append(first, -1)[index[first].get_indexer(self.names)]
        return rows

    def coded(self, column: str) -> tuple[Codes, pd.Index]:
        """Return each item's code in a column, -1 where it is blank, and the codes' values."""
        if column not in self.known:
            return np.full(len(self.names), -1), pd.Index([])
        values = self.known[column]
        codes, distinct = pd.factorize(values.mask(values == ""))
        return np.append(codes, -1)[self._rows], distinct

    @cached_property
    def groups(self) -> Codes | None:
        """Each item's group. An item with none is a group of its own."""
        if "group" not in self.known:
            return None
        codes, distinct = self.coded("group")
        alone = len(distinct) + np.arange(len(codes))
        groups: Codes = pd.factorize(np.where(codes < 0, alone, codes))[0]
        return groups

    def cells(self, column: str, items: Codes) -> list[str | None]:
        if column not in self.known or self.known.empty:
            return [None] * len(items)
        rows = self._rows[items]
        cells = zip(rows, self.known[column].iloc[rows], strict=True)
        return [None if row < 0 or pd.isna(cell) else str(cell) or None for row, cell in cells]
