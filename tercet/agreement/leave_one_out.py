"""Each vote against the other votes on its item, and α with one annotator left out.

Both depend on a vote only through its cell, so all annotators are dealt with at once.
"""

from dataclasses import dataclass

import numpy as np

from tercet.agreement.coded import Codes, Floats, Mask, add_up, renumber
from tercet.agreement.coefficients.krippendorff import distance_to_others
from tercet.agreement.distances import LEVELS, distances, mid_ranks
from tercet.agreement.labels import label_pairs
from tercet.agreement.tally import Tally


@dataclass(frozen=True)
class Work:
    """Who voted in which cell, and how often. `annotator` counts from 0 to `annotators` - 1."""

    annotators: int
    annotator: Codes
    cell: Codes
    votes: Floats

    @classmethod
    def of(cls, tally: Tally, annotator: Codes, annotators: int) -> "Work":
        cells = len(tally.cell_count)
        keys, key = renumber(annotator * cells + tally.vote_cell, annotators * cells)
        who, cell = np.divmod(keys, cells)
        return cls(annotators, who, cell, np.bincount(key).astype(float))

    def total(self, amounts: Floats | Mask) -> Floats:
        """Sum an amount over each annotator's votes."""
        return add_up(self.annotator, self.votes * amounts, self.annotators)

    def by_label(self, label: Codes, amounts: Mask, labels: int) -> Floats:
        keys = self.annotator * labels + label
        return add_up(keys, self.votes * amounts, self.annotators * labels).reshape(-1, labels)


def majority_of_others(tally: Tally) -> Codes:
    """For a vote in each cell, the label that most of the item's other votes have, or -1."""
    best = tally.cell_count - 1
    label = np.where(best > 0, tally.cell_label, -1)
    for pair in tally.cell_pairs():
        for own, other in (pair, pair[::-1]):
            count = tally.cell_count[other]
            unbeaten = np.where(count == best[own], -1, label[own])
            label[own] = np.where(count > best[own], tally.cell_label[other], unbeaten)
            best[own] = np.maximum(best[own], count)
    return label


def alpha_without(tally: Tally, work: Work, others: Codes) -> Floats:
    """Return α on the votes of all but each annotator; NaN where that is undefined."""
    size = tally.size[tally.cell_pattern[work.cell]]
    label, labels = tally.cell_label[work.cell], tally.label_count
    # Where an item has two votes, the other one is left with nothing to be compared to.
    partner = np.maximum(others[work.cell], 0)
    left = tally.paired_votes - work.by_label(label, size >= 2, labels)
    left -= work.by_label(partner, size == 2, labels)
    sums = _ordinal_sums if tally.votes.kind == "ordinal" else _fixed_sums
    observed, expected, within, own = sums(tally, work, left)
    after = np.where(size > 2, (within - 2 * own) / np.maximum(size - 2, 1), 0)
    observed = observed + work.total(after - within / np.maximum(size - 1, 1))
    expected = np.where(np.count_nonzero(left, axis=1) > 1, expected, np.nan)
    alpha: Floats = 1 - observed * (left.sum(axis=1) - 1) / np.where(expected > 0, expected, np.nan)
    return alpha


def _fixed_sums(tally: Tally, work: Work, left: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return α's observed sum over all items and its expected sum over the votes `left`; then, for
    each row of `work`, the distances within the item and from that vote to the rest."""
    distance = distances(LEVELS[tally.votes.kind], tally.votes, tally.paired_votes)
    own = distance_to_others(tally, distance)
    within = tally.per_pattern(tally.cell_count * own)
    observed = np.full(len(left), tally.weight @ (within / np.maximum(tally.size - 1, 1)))
    expected = ((left @ distance) * left).sum(axis=1)
    return observed, expected, within[tally.cell_pattern[work.cell]], own[work.cell]


def _ordinal_sums(tally: Tally, work: Work, left: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """As `_fixed_sums`, where every annotator who is left out gives the labels other ranks."""
    ranks = mid_ranks(left)
    ranks -= left.sum(axis=1, keepdims=True) / 2  # centred, which keeps the squares small
    expected = 2 * left.sum(axis=1) * (left * ranks**2).sum(axis=1)
    observed = np.zeros(len(left))
    weight = tally.weight / np.maximum(tally.size - 1, 1)
    for first, second, pairs in zip(*label_pairs(tally, weight), strict=True):
        observed += 2 * pairs * (ranks[:, first] - ranks[:, second]) ** 2
    pattern = tally.cell_pattern[work.cell]
    start = np.searchsorted(tally.cell_pattern, pattern)
    width = np.bincount(tally.cell_pattern)[pattern]
    own_rank = ranks[work.annotator, tally.cell_label[work.cell]]
    offset, own = np.zeros(len(pattern)), np.zeros(len(pattern))
    for step in range(width.max()):
        rows = np.flatnonzero(width > step)
        cell = start[rows] + step
        gap = ranks[work.annotator[rows], tally.cell_label[cell]] - own_rank[rows]
        offset[rows] += tally.cell_count[cell] * gap
        own[rows] += tally.cell_count[cell] * gap**2
    return observed, expected, 2 * (tally.size[pattern] * own - offset**2), own
