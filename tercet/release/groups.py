"""The graph of what must share a split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.minhash import clusters

Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]

_FEWEST_IN_TEMPLATE = 20


@dataclass(frozen=True)
class Graph:
    """Items, and the keys that they hold. Items with a key in common are in one group.

    Attributes:
        ids: every item of the study, in order. An item's node is its position.
        item: one end of each edge.
        key: the other end, a node after the items.
        alike: the edges that stand for near duplicates.
    """

    ids: pd.Index
    item: Numbers
    key: Numbers
    alike: Mask

    @classmethod
    def of(cls, keys: pd.DataFrame, links: pd.DataFrame) -> "Graph":
        item, ids = pd.factorize(keys["item"].astype(str), sort=True)
        key, distinct = pd.factorize(keys["key"])
        ends = [ids.get_indexer(links[end]) for end in ("item", "other")]
        own = len(distinct) + np.arange(len(links))  # a link is a key that two items hold
        return cls(
            ids,
            np.concatenate([item, *ends]),
            len(ids) + np.concatenate([key, own, own]),
            np.concatenate([np.zeros(len(item), dtype=bool), links["alike"], links["alike"]]),
        )

    def without_templates(
        self, items: pd.Index, share: float, earlier: list[str]
    ) -> tuple["Graph", pd.Series]:
        """Undo the likeness in any group that holds over `share` of the items.

        In templated data near duplicates chain into one group, which no split could hold. A
        chain that an `earlier` release divided stays divided.

        Returns:
            The graph, and indexed by id, the number of each such item's chain.
        """
        nodes = self.ids.get_indexer(items)
        group = self.components(np.ones(len(self.ids), dtype=bool))
        sizes = np.bincount(group[nodes], minlength=len(group))
        divided = sizes > max(_FEWEST_IN_TEMPLATE, share * len(items))
        divided[group[self.ids.get_indexer(earlier)]] = True
        undone = self.alike & divided[group[self.item]]
        graph = Graph(self.ids, self.item[~undone], self.key[~undone], self.alike[~undone])
        return graph, pd.Series(group[nodes], items)[np.isin(nodes, self.item[undone])]

    def components(self, among: Mask) -> Numbers:
        """Number all nodes by what connects them through the marked items alone."""
        kept = among[self.item]
        return clusters(int(self.key.max()) + 1, self.item[kept], self.key[kept])

    def groups(self, among: Mask) -> pd.Series:
        """Name each item's group after its smallest id, as the study does."""
        component = self.components(among)[: len(self.ids)]
        _, first, of_item = np.unique(component, return_index=True, return_inverse=True)
        return pd.Series(("g" + self.ids[first].str[1:])[of_item], index=self.ids)
