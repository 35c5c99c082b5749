"""What is known about the items, lined up with the item codes of some votes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tercet.agreement.coded import Codes

_COLUMNS = ("text", "group", "source", "category")


@dataclass(frozen=True)
class ItemFacts:
    """`known` is indexed by item, and `names` are the items behind the codes."""

    known: pd.DataFrame
    names: pd.Index

    @classmethod
    def of(cls, items: pd.DataFrame | None, names: pd.Index) -> "ItemFacts":
        if items is None:
            return cls(pd.DataFrame(), names)
        if "id" in items:
            items = items.set_index("id")
        if "category" not in items:
            items = items.rename(columns={"bias_type": "category"})
        return cls(items[[name for name in _COLUMNS if name in items]], names)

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
