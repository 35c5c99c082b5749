"""Items reduced to their distinct patterns of vote counts.

A million votes hold only a handful of patterns, such as "two yes and one no". The statistics are
worked out once for each, and no items × annotators or items × labels matrix is ever built.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.agreement.coded import CodedVotes, Codes, Floats, Mask, add_up, renumber


@dataclass(frozen=True)
class Tally:
    """A cell is one label within one pattern. Cells are sorted by pattern, then by label.

    Attributes:
        items: the codes of the items that have votes.
        pattern: the pattern of each of those items.
        vote_cell: the cell that each vote falls in.
        weight: how many items show each pattern.
    """

    votes: CodedVotes
    items: Codes
    pattern: Codes
    vote_cell: Codes
    weight: Floats
    cell_pattern: Codes
    cell_label: Codes
    cell_count: Floats
    label_count: int

    @cached_property
    def size(self) -> Floats:
        """The number of votes in each pattern."""
        return self.per_pattern(self.cell_count)

    @cached_property
    def paired(self) -> Mask:
        """The patterns with two votes or more. Only they can show agreement."""
        return self.size >= 2

    @cached_property
    def split(self) -> Floats:
        """For each pattern, the share of its pairs of votes that differ. 0 for a lone vote."""
        differing = self.size**2 - self.per_pattern(self.cell_count**2)
        return np.asarray(differing / np.maximum(self.size * (self.size - 1), 1))

    @cached_property
    def paired_votes(self) -> Floats:
        """For each label, its votes on items that have two votes or more."""
        return self.per_label(self.cell_count * self.paired[self.cell_pattern])

    def per_pattern(self, cell_amounts: NDArray[np.generic]) -> Floats:
        return add_up(self.cell_pattern, cell_amounts, len(self.weight))

    def per_label(self, cell_amounts: Floats) -> Floats:
        """Sum an amount over all items, by label."""
        amounts = cell_amounts * self.weight[self.cell_pattern]
        return add_up(self.cell_label, amounts, self.label_count)

    def cell_pairs(self) -> Iterator[tuple[Codes, Codes]]:
        """Yield, in batches, every two cells that share a pattern, the lower label first."""
        first = np.arange(len(self.cell_pattern))
        patterns = np.append(self.cell_pattern, -1)
        gap = 1
        while len(first := first[patterns[first] == patterns[first + gap]]):
            yield first, first + gap
            gap += 1

    def one_against_rest(self, chosen: Mask) -> "Tally":
        """Merge the labels into two: 1 for those that are `chosen`, and 0 for the rest.

        The result serves the coefficients that look at counts alone, and not at `votes`.
        """
        yes = self.per_pattern(self.cell_count * chosen[self.cell_label])
        pattern, label = np.divmod(np.arange(2 * len(yes)), 2)
        counts = np.column_stack([self.size - yes, yes]).ravel()
        return replace(
            self, cell_pattern=pattern, cell_label=label, cell_count=counts, label_count=2
        )


def tally_votes(votes: CodedVotes) -> Tally:
    items, item = renumber(votes.item, len(votes.items))
    labels = len(votes.labels)
    # An item's key is the sum of one random 64-bit number per vote's label. Even among a
    # million patterns, the odds that any two share a key are under one in ten million.
    salts = np.random.PCG64(0).random_raw(labels)
    keys = np.zeros(len(items), dtype=np.uint64)
    np.add.at(keys, item, salts[votes.label])
    pattern, distinct = pd.factorize(keys, sort=True)
    weight = np.bincount(pattern, minlength=len(distinct)).astype(float)
    cells, vote_cell = renumber((pattern * labels)[item] + votes.label, len(distinct) * labels)
    cell_pattern, cell_label = np.divmod(cells, labels)
    cell_count = np.bincount(vote_cell, minlength=len(cells)) / weight[cell_pattern]
    return Tally(
        votes, items, pattern, vote_cell, weight, cell_pattern, cell_label, cell_count, labels
    )
