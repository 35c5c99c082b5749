"""Assigns splits: by group, stratified, seeded, and never moving an item that has one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tercet.core.split_files import SPLITS
from tercet.core.text import digest
from tercet.release.groups import Graph, Mask, Numbers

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
        self._totals = [sum(column) for column in zip(*counts, strict=True)]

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
