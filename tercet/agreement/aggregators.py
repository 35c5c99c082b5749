"""The aggregators: the majority vote, and two models of how each annotator errs.

Each takes `Ballots` and returns labels × items probabilities. To add one, write such a function
and give it a line in `aggregation.METHODS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tercet.agreement.coded import Codes, Floats
from tercet.core.errors import InputError

# From the expected counts (annotators × label given × true label) to the log-probability of each
# such vote.
Refit = Callable[[Floats], Floats]

ITERATIONS = 100
TOLERANCE = 1e-5
_MOST_PARAMETERS = 50_000_000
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


def majority(ballots: Ballots) -> Floats:
    """Each label's share of the item's votes: yes, yes and no give 2/3 and 1/3."""
    shares: Floats = ballots.counts / ballots.counts.sum(axis=0)
    return shares


def fit(ballots: Ballots, refit: Refit, iterations: int, tolerance: float) -> Floats:
    """Start from the shares of the votes, and stop once no probability moves by `tolerance`."""
    from scipy.sparse import csr_array

    labels = ballots.labels
    if ballots.annotators * labels**2 > _MOST_PARAMETERS:
        raise InputError(
            f"{ballots.annotators:,} annotators and {labels:,} labels are too many to model.",
            "Use --method majority.",
        )
    cells = (ballots.item, ballots.annotator * labels + ballots.label)
    shape = (ballots.items, ballots.annotators * labels)
    votes = csr_array((np.ones(len(ballots.item)), cells), shape=shape)
    belief = majority(ballots)
    for _ in range(iterations):
        counts = (votes.T @ belief.T).reshape(-1, labels, labels)
        log_vote = refit(counts).reshape(-1, labels)
        # Labels × items, so that the sums over labels run along whole rows.
        updated = np.ascontiguousarray((votes @ log_vote).T)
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


def _refit(counts: Floats) -> Floats:
    team = counts.sum(axis=0) + 1
    counts = counts + PRIOR_VOTES * team / team.sum(axis=0)
    log_vote: Floats = np.log(counts / counts.sum(axis=1, keepdims=True))
    return log_vote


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
    return fit(ballots, _refit, iterations, tolerance)


def _expected_shares(counts: Floats) -> Floats:
    """Return exp E[log p] under a Dirichlet distribution for each row."""
    from scipy.special import digamma

    shares: Floats = np.exp(digamma(counts) - digamma(counts.sum(axis=1, keepdims=True)))
    return shares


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
    labels = ballots.labels
    # For each annotator and label: the chance that a right vote was known, and no lucky guess.
    informed = np.full((ballots.annotators, labels), labels / (labels + 1))

    def refit(counts: Floats) -> Floats:
        known = np.einsum("all->al", counts) * informed
        guessed = counts.sum(axis=2) - known
        totals = np.column_stack([known.sum(axis=1), guessed.sum(axis=1)])
        knows, guesses = np.hsplit(_expected_shares(totals + _COMPETENCE_PRIOR), 2)
        guess = guesses * _expected_shares(guessed + _HABIT_PRIOR)
        informed[:] = knows / (knows + guess)
        return np.log(guess[:, :, None] + knows[:, :, None] * np.eye(labels))

    return fit(ballots, refit, ITERATIONS, TOLERANCE)
