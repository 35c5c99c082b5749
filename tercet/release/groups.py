"""The graph of what must share a split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tercet.core.duplicates import near_duplicate_pairs

Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]

# A chain of near duplicates that is larger than both is a template, and cannot share one split.
_TEMPLATE_ITEMS, _TEMPLATE_SHARE = 10, 0.2


def components(starts: Numbers, ends: Numbers, size: int) -> Numbers:
    """Number `size` nodes so that those connected by the edges are equal."""
    graph = coo_array((np.ones(len(starts), dtype=bool), (starts, ends)), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)


@dataclass(frozen=True)
class Graph:
    """Items, and the keys that they hold. Items with a key in common are in one group.

    Attributes:
        ids: every item of the study, in order. An item's node is its position.
        item: one end of each edge.
        key: the other end, a node after the items.
        templated: the items whose likeness to each other was passed over.
    """

    ids: pd.Index
    item: Numbers
    key: Numbers
    templated: pd.Index

    @classmethod
    def of(cls, joins: pd.DataFrame, texts: pd.Series) -> "Graph":
        """Add near duplicates among `texts` to the study's joins: imported items have none."""
        item, ids = pd.factorize(joins["item"].astype(str), sort=True)
        key, keys = pd.factorize(joins["key"])
        pairs = near_duplicate_pairs(texts.tolist())
        first, second = pairs["first"].to_numpy(), pairs["second"].to_numpy()
        chain = components(first, second, len(texts))
        large = np.bincount(chain)[chain] > max(_TEMPLATE_ITEMS, _TEMPLATE_SHARE * len(texts))
        near = np.flatnonzero(~large[first])
        nodes, pair_keys = ids.get_indexer(texts.index), len(keys) + np.arange(len(near))
        return cls(
            ids,
            np.concatenate([item, nodes[first[near]], nodes[second[near]]]),
            len(ids) + np.concatenate([key, pair_keys, pair_keys]),
            texts.index[large],
        )

    def components(self, among: Mask) -> Numbers:
        """Number all nodes by what connects them through the marked items alone."""
        kept = among[self.item]
        return components(self.item[kept], self.key[kept], int(self.key.max()) + 1)

    def groups(self, among: Mask) -> pd.Series:
        """Name each item's group after its smallest id, as the study does."""
        component = self.components(among)[: len(self.ids)]
        _, first, of_item = np.unique(component, return_index=True, return_inverse=True)
        return pd.Series(("g" + self.ids[first].str[1:])[of_item], index=self.ids)
