"""Assigns splits: by group, stratified, seeded, and never moving an item that has one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.duplicates import clusters
from tercet.core.text import digest
from tercet.formats.release.layout import SPLITS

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


_NONE = -1


@dataclass(frozen=True)
class Placed:
    """Where the study's items stand, indexed by id.

    Attributes:
        split: missing for an item that has none.
        held_out: the items that would join groups in different splits.
        imported: the items whose split came with the data.
    """

    group: pd.Series
    split: pd.Series
    held_out: pd.Series
    imported: pd.Series


def earlier_splits(placements: pd.DataFrame) -> pd.DataFrame:
    """Choose one row for each item. A release outranks an import, and evaluation training."""
    ranked = placements.assign(rank=pd.Index(SPLITS).get_indexer(placements["split"]))
    ranked = ranked.sort_values(["released", "rank"]).drop_duplicates("item", keep="last")
    return ranked.set_index("item")


def assign_splits(
    graph: Graph,
    placements: pd.DataFrame,
    strata: pd.DataFrame,
    shares: Sequence[float],
    seed: int,
) -> Placed:
    """Give a split to the items of `strata` that have none.

    Args:
        strata: indexed by id. Each split gets its share of every value of every column.
        shares: those of train, validation and test.
    """
    earlier = earlier_splits(placements).reindex(graph.ids)
    split = earlier["rank"].fillna(_NONE).to_numpy(dtype=np.intp, copy=True)
    new = split == _NONE
    cluster, touched = _touched_splits(graph, split)
    held_out = new & (touched.sum(axis=1) > 1)
    wanted = np.zeros(len(split), dtype=bool)
    rows = graph.ids.get_indexer(strata.index)
    wanted[rows] = True
    follows = new & wanted & (touched.sum(axis=1) == 1)
    split[follows] = touched[follows].argmax(axis=1)
    group = graph.groups(~held_out)
    kept = ~held_out[rows]
    rows = rows[kept]
    split[rows] = _spread(
        split[rows], cluster[rows], group.iloc[rows].tolist(), strata[kept], shares, seed
    )
    names = np.array([*SPLITS, None], dtype=object)[split]
    return Placed(
        group,
        pd.Series(names, index=graph.ids, dtype=object),
        pd.Series(held_out, index=graph.ids),
        earlier["imported"].eq(True),
    )


def _touched_splits(graph: Graph, split: Numbers) -> tuple[Numbers, Mask]:
    """Cluster the items that have no split, and mark for each the splits that its cluster meets."""
    placed = split != _NONE
    old, cluster = graph.components(placed), graph.components(~placed)
    held = np.zeros((len(old), len(SPLITS)), dtype=bool)
    held[old[: len(split)][placed], split[placed]] = True
    touched = np.zeros_like(held)
    np.logical_or.at(touched, cluster[graph.key], held[old[graph.key]])
    return cluster[: len(split)], touched[cluster[: len(split)]]


def _spread(
    split: Numbers,
    cluster: Numbers,
    group: list[str],
    strata: pd.DataFrame,
    shares: Sequence[float],
    seed: int,
) -> Numbers:
    """Place whole clusters, largest first, each where it least upsets the strata's shares."""
    codes = [pd.factorize(strata[name], use_na_sentinel=False)[0] for name in strata]
    joint = np.zeros(len(split), dtype=np.intp)
    for column in codes:
        joint = pd.factorize(joint * (column.max(initial=0) + 1) + column)[0]
    columns = np.column_stack([np.zeros_like(joint), joint, *codes])
    sizes = columns.max(axis=0, initial=0) + 1
    columns += np.cumsum(sizes) - sizes
    placed = split != _NONE
    counts = np.zeros((len(shares), sizes.sum()), dtype=np.int64)
    np.add.at(counts, (split[placed, None], columns[placed]), 1)
    balance = _Balance(shares, counts.tolist())
    members: dict[int, list[int]] = {}
    for row, key in zip(np.flatnonzero(~placed).tolist(), cluster[~placed].tolist(), strict=True):
        members.setdefault(key, []).append(row)
    patterns = columns[np.unique(joint, return_index=True)[1]].tolist()
    pattern_of = joint.tolist()
    for rows in sorted(members.values(), key=lambda r: (-len(r), digest(f"{seed} {group[r[0]]}"))):
        values = Counter(value for row in rows for value in patterns[pattern_of[row]])
        split[rows] = balance.place(values)
    return split


class _Balance:
    """Greedy least squares: keeps each split's counts closest to its share of those so far."""

    def __init__(self, shares: Sequence[float], counts: list[list[int]]) -> None:
        # Whole numbers, so that no machine rounds a choice differently.
        self._whole = 1_000_000
        self._open = [(n, round(share * self._whole)) for n, share in enumerate(shares) if share]
        self._counts = counts
        self._totals = [
            sum(column) for column in zip(*(counts[n] for n, _ in self._open), strict=True)
        ]

    def place(self, values: Mapping[int, int]) -> int:
        due = 0
        for value, n in values.items():
            self._totals[value] += n
            due += n * self._totals[value]
        _, best = max(
            (share * due - self._whole * sum(n * self._counts[s][v] for v, n in values.items()), s)
            for s, share in self._open
        )
        for value, n in values.items():
            self._counts[best][value] += n
        return best
