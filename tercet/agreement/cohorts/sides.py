"""Agreement within a cohort and with everybody else, for many divisions of the people at once.

After GRASP (Prabhakaran et al. 2024, "GRASP: A Disagreement Analysis Framework to Assess Group
Associations in Perspectives"). A cohort is a column of ones and zeros, one for each person, so a
batch of shuffles costs a few products of sparse matrices.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tercet.agreement.coded import Codes, Floats, Mask, Tally, renumber
from tercet.agreement.labels import held_by

PERMUTATIONS = 1_000
_NUMBERS_IN_A_BATCH = 250_000
_CLOSE = 1e-9
_ENOUGH_IN_THE_TAIL = 20


def _ones(rows: Codes, columns: Codes, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array  # slow to import, and most reports compare no cohorts

    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom > _CLOSE, bottom, np.nan))


class Figures(NamedTuple):
    """The last axis of each has an entry for each cohort. NaN is undefined.

    Attributes:
        shares, others_shares: a row for each choice.
        own, others: a row for each item, with that side's number of votes.
        own_gaps, cross_gaps: a row for each item, with the sum of the distances over the ordered
            pairs of the cohort's votes, and over the pairs with a vote from each side.
    """

    within: Floats
    between: Floats
    shares: Floats
    others_shares: Floats
    own: Floats
    others: Floats
    own_gaps: Floats
    cross_gaps: Floats

    def tested(self) -> Floats:
        """Return the two statistics: within minus between, and the gap between the shares.

        GRASP divides within by between, which runs wild where between is near 0.
        """
        return np.array([self.within - self.between, abs(self.shares - self.others_shares).sum(0)])


class Sides:
    """One question's votes, ready to be divided. A cell is one label on one item.

    Args:
        person: for each of the tally's votes, who gave it, counted from 0.
    """

    def __init__(self, tally: Tally, person: Codes) -> None:
        votes, labels = tally.votes, tally.label_count
        self.people = int(person.max()) + 1
        self.items, item = renumber(votes.item, len(votes.items))
        keys, cell = renumber(item * labels + votes.label, len(self.items) * labels)
        self._item, label = np.divmod(keys, labels)
        cells = np.arange(len(keys))
        self._cell_of_person = _ones(cell, person, (len(keys), self.people))
        self._by_item = _ones(self._item, cells, (len(self.items), len(keys)))
        self._by_label = _ones(label, cells, (labels, len(keys)))
        self._distance = tally.distances
        pairs = (self._by_item.T @ self._by_item).tocoo()
        pairs.data = self._distance[label[pairs.row], label[pairs.col]]
        self._apart = pairs.tocsr()
        self._apart.eliminate_zeros()
        self._votes = np.bincount(cell).astype(float)[:, None]
        self._to_all = self._apart @ self._votes
        self.choices, held = held_by(tally)
        self._held = held.T.astype(float)

    def measure(self, members: Mask) -> Figures:
        """Measure each column of `members`, which is people × cohorts, against the other people.

        Within is α (Krippendorff 2004). Between is 1 − Do / De (Wong, Paritosh and Aroyo 2021,
        "Cross-replication Reliability"), on the items i that have n_i > 0 votes from the cohort
        and m_i > 0 from the others:

            Do = Σ_i (n_i + m_i) D_i / Σ_i (n_i + m_i)

        D_i is the mean distance of the item's pairs with a vote from each side, and De is that
        of such pairs over all those items.
        """
        mine = self._cell_of_person @ members.astype(float)
        theirs = self._votes - mine
        own = self._by_item @ mine
        size = self._by_item @ self._votes
        others = size - own
        own_gaps = self._by_item @ (mine * (self._apart @ mine))
        cross_gaps = self._by_item @ (mine * self._to_all) - own_gaps

        paired = self._per_label(mine, own >= 2)
        observed = (own_gaps / np.maximum(own - 1, 1)).sum(0)
        within = 1 - _ratio(observed * (paired.sum(0) - 1), self._gaps(paired, paired))

        shared = (own > 0) & (others > 0)
        per_own, per_other = shared / np.maximum(own, 1), shared / np.maximum(others, 1)
        left, right = self._per_label(mine, shared), self._per_label(theirs, shared)
        observed = _ratio(size[:, 0] @ (cross_gaps * per_own * per_other), (left + right).sum(0))
        between = 1 - _ratio(observed * left.sum(0) * right.sum(0), self._gaps(left, right))

        shares, others_shares = (
            _ratio(self._held @ self._per_label(counts, weight), shared.sum(0))
            for counts, weight in ((mine, per_own), (theirs, per_other))
        )
        return Figures(within, between, shares, others_shares, own, others, own_gaps, cross_gaps)

    def _per_label(self, counts: Floats, item_weights: Floats | Mask) -> Floats:
        return np.asarray(self._by_label @ (counts * item_weights[self._item]))

    def _gaps(self, first: Floats, second: Floats) -> Floats:
        return np.asarray((first * (self._distance @ second)).sum(0))

    def division(self, figures: Figures) -> Floats:
        """For each item, how far the cohort that stands most apart on it is from the others.

        It is the energy distance of the two sides' votes, weighted by n m / (n + m), so that five
        people against five outrank one against one.
        """
        own, others = np.maximum(figures.own, 1), np.maximum(figures.others, 1)
        cross, inside = figures.cross_gaps, figures.own_gaps
        outside = self._by_item @ (self._votes * self._to_all) - inside - 2 * cross
        energy = 2 * cross / (own * others) - inside / own**2 - outside / others**2
        return np.asarray((energy * figures.own * figures.others / (own + others)).max(axis=1))

    def smallest_p(self, size: int) -> float:
        """Return the lowest two-sided p that a cohort of this size could reach."""
        return min(2 / math.comb(self.people, size), 1)

    def test(self, members: Mask, most: int = PERMUTATIONS) -> tuple[Floats, int]:
        """Return p for each of `Figures.tested`, and the number of permutations behind them.

        People are shuffled with all their votes, since one person's votes are not independent.
        A small team is divided in every possible way. Otherwise shuffling goes on past 1,000, up
        to `most`, only while a p is too small to be known well.
        """
        seen = self.measure(members[:, None]).tested()
        size = int(members.sum())
        is_exact = math.comb(self.people, size) <= most
        # The real division counts as one of those drawn, which keeps p honest and above 0.
        above, below, defined = np.full((3, 2), 0 if is_exact else 1)
        drawn = 0
        for batch in self._divisions(size, None if is_exact else most):
            shuffled = self.measure(batch).tested()
            above += (shuffled >= seen - _CLOSE).sum(1)
            below += (shuffled <= seen + _CLOSE).sum(1)
            defined += np.isfinite(shuffled).sum(1)
            drawn += batch.shape[1]
            tail = min(*above, below[0])
            if not is_exact and drawn >= PERMUTATIONS and tail >= _ENOUGH_IN_THE_TAIL:
                break
        # The gap between the shares has no sign, so its upper tail holds both directions.
        tails = np.array([2 * min(above[0], below[0]), above[1]])
        p = np.minimum(tails / np.maximum(defined, 1), 1)
        return np.where(np.isfinite(seen[:, 0]), p, np.nan), drawn

    def _divisions(self, size: int, shuffles: int | None) -> Iterator[Mask]:
        """Yield, in batches, so many random cohorts of a size, or else every possible one."""
        random = np.random.default_rng(0)
        cohorts: Iterator[Codes | tuple[int, ...]] = (
            itertools.combinations(range(self.people), size)
            if shuffles is None
            else (random.permutation(self.people)[:size] for _ in range(shuffles))
        )
        width = min(max(_NUMBERS_IN_A_BATCH // len(self._item), 4), 100)
        while batch := list(itertools.islice(cohorts, width)):
            members = np.zeros((self.people, len(batch)), dtype=bool)
            members[np.array(batch).T, np.arange(len(batch))] = True
            yield members
