"""The aggregators: the majority vote, and two models of how each annotator errs.

Each takes `Ballots` and returns labels × items probabilities. To add one, write such a function
and give it a line in `aggregation.METHODS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tercet.agreement.coded import Codes, Floats, add_up, renumber

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# From the belief in each true label to the log-likelihood of the item's votes, up to a constant
# for each item. Both are labels × items.
Refit = Callable[[Floats], Floats]

ITERATIONS = 100
TOLERANCE = 1e-5
_CELLS_AT_ONCE = 250_000
# Every annotator starts with this many votes on each true label, spread as the whole team's are.
# Without them, somebody with five votes looks flawless or hopeless, and outweighs everyone else.
PRIOR_VOTES = 3.0
_COMPETENCE_PRIOR = 0.5
_HABIT_PRIOR = 10.0


@dataclass(frozen=True)
class Ballots:
    """The arrays hold one entry per vote. Every item, annotator and label has a vote."""

    item: Codes
    annotator: Codes
    label: Codes
    items: int
    annotators: int
    labels: int

    @cached_property
    def counts(self) -> Floats:
        """Labels × items: the votes that each label received."""
        counts = np.bincount(self.label * self.items + self.item, None, self.labels * self.items)
        return counts.reshape(self.labels, self.items).astype(float)

    @cached_property
    def habits(self) -> tuple[Codes, Codes, Codes]:
        """Each pair of an annotator and a label that they gave, and the pair of each vote.

        The models keep numbers for these pairs alone, of which there are no more than votes.
        """
        keys = self.annotator * self.labels + self.label
        pairs, pair = renumber(keys, self.annotators * self.labels)
        return pairs // self.labels, pairs % self.labels, pair


def majority(ballots: Ballots) -> Floats:
    """Each label's share of the item's votes, n_ik / n_i: yes, yes and no give 2/3 and 1/3."""
    shares: Floats = ballots.counts / ballots.counts.sum(axis=0)
    return shares


def fit(ballots: Ballots, refit: Refit, iterations: int, tolerance: float) -> Floats:
    """Start from the shares of the votes, and stop once no probability moves by `tolerance`."""
    belief = majority(ballots)
    for _ in range(iterations):
        updated = refit(belief)
        updated += np.log(np.maximum(belief.mean(axis=1, keepdims=True), 1e-12))
        updated -= updated.max(axis=0)
        np.exp(updated, out=updated)
        updated /= updated.sum(axis=0)
        belief -= updated
        moved = max(belief.max(), -belief.min())
        belief = updated
        if moved < tolerance:
            break
    return belief


def _incidence(rows: Codes, columns: Codes) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows)), (rows, columns)))


def dawid_skene(
    ballots: Ballots, *, iterations: int = ITERATIONS, tolerance: float = TOLERANCE
) -> Floats:
    """Learn a confusion matrix for each annotator, and weigh their votes by it.

    Annotator a gives the label g to an item whose true label is t with the chance e_a(g | t), and
    t occurs with the chance p(t). Expectation-maximisation repeats two steps:

        belief_i(t) ∝ p(t) Π e_a(g | t), over the votes (a, g) on item i
        e_a(g | t)  ∝ Σ belief_i(t), over the items to which a gave g, plus `PRIOR_VOTES`

    So somebody who always says yes counts for nothing, and the votes of somebody who swaps two
    labels count for the other one. Dawid and Skene (1979), "Maximum likelihood estimation of
    observer error-rates using the EM algorithm". The prior votes are not in the paper.
    """
    who, given, pair = ballots.habits
    votes = _incidence(ballots.item, pair)
    by_annotator, by_label = (_incidence(codes, np.arange(len(who))) for codes in (who, given))
    # The true labels do not depend on each other here, so they can be taken a few at a time.
    step = max(_CELLS_AT_ONCE // len(who), 1)

    def refit(belief: Floats) -> Floats:
        likelihood = np.empty_like(belief)
        for first in range(0, ballots.labels, step):
            counts = votes.T @ belief[first : first + step].T
            team = by_label @ counts + 1
            totals = by_annotator @ counts + PRIOR_VOTES
            counts += (PRIOR_VOTES * team / team.sum(axis=0))[given]
            likelihood[first : first + step] = (votes @ np.log(counts / totals[who])).T
        return likelihood

    return fit(ballots, refit, iterations, tolerance)


def _expected_share(count: Floats, total: Floats) -> Floats:
    """Return exp E[log p] for one share p of a Dirichlet distribution."""
    from scipy.special import digamma

    share: Floats = np.exp(digamma(count) - digamma(total))
    return share


def mace(ballots: Ballots) -> Floats:
    """Learn how often each annotator knows the answer, and what they guess when they do not.

    Annotator a knows the true label t with the chance θ_a, and otherwise draws one from ξ_a:

        e_a(g | t) = θ_a [g = t] + (1 − θ_a) ξ_a(g)

    Hovy et al. (2013), "Learning whom to trust with MACE". It is fitted by variational Bayes, and
    departs from the paper twice. It starts from the shares of the votes and not from random
    restarts, so the same votes always give the same labels. And it learns how common each label
    is: if all were taken to be equally common, then where one is rare a careful annotator would
    look like somebody who always guesses the other.
    """
    labels, (who, _, pair) = ballots.labels, ballots.habits
    cell = ballots.label * ballots.items + ballots.item
    votes = np.bincount(pair)
    everything = add_up(who, votes, ballots.annotators)[who] + 2 * _COMPETENCE_PRIOR
    # For each annotator and label: the chance that a right vote was known, and no lucky guess.
    informed = np.full(len(who), labels / (labels + 1))

    def refit(belief: Floats) -> Floats:
        known = add_up(pair, belief.take(cell), len(who)) * informed
        guessed = votes - known
        all_known, all_guessed = (add_up(who, one, 0)[who] for one in (known, guessed))
        knows = _expected_share(all_known + _COMPETENCE_PRIOR, everything)
        guess = _expected_share(all_guessed + _COMPETENCE_PRIOR, everything)
        guess *= _expected_share(guessed + _HABIT_PRIOR, all_guessed + labels * _HABIT_PRIOR)
        informed[:] = knows / (knows + guess)
        # A guess is as likely whatever the truth, so a vote speaks only for its own label.
        return add_up(cell, np.log1p(knows / guess)[pair], belief.size).reshape(belief.shape)

    return fit(ballots, refit, ITERATIONS, TOLERANCE)
