"""Aggregators that learn how each annotator errs: Dawid-Skene and MACE.

It is fitted by variational Bayes, and departs from the paper twice. It starts from the shares of
the votes and not from random restarts, so the same votes always give the same labels. And it learns
how common each label is: if all were taken to be equally common, then where one is rare a careful
annotator would look like somebody who always guesses the other.
"""

from collections.abc import Callable

import numpy as np

from tercet.agreement.aggregation.ballots import Ballots, majority
from tercet.agreement.coded import Floats
from tercet.core.errors import InputError

# From the expected counts (annotators × label given × true label) to the log-probability of each
# such vote.
Refit = Callable[[Floats], Floats]

ITERATIONS = 100
TOLERANCE = 1e-5
_MOST_PARAMETERS = 50_000_000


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


# Every annotator starts with this many votes on each true label, spread as the whole team's are.
# Without them, somebody with five votes looks flawless or hopeless, and outweighs everyone else.
PRIOR_VOTES = 3.0


def _refit(counts: Floats) -> Floats:
    team = counts.sum(axis=0) + 1
    counts = counts + PRIOR_VOTES * team / team.sum(axis=0)
    log_vote: Floats = np.log(counts / counts.sum(axis=1, keepdims=True))
    return log_vote


def dawid_skene(
    ballots: Ballots, *, iterations: int = ITERATIONS, tolerance: float = TOLERANCE
) -> Floats:
    return fit(ballots, _refit, iterations, tolerance)


_COMPETENCE_PRIOR = 0.5
_HABIT_PRIOR = 10.0


def _expected_shares(counts: Floats) -> Floats:
    """Return exp E[log p] under a Dirichlet distribution for each row."""
    from scipy.special import digamma

    shares: Floats = np.exp(digamma(counts) - digamma(counts.sum(axis=1, keepdims=True)))
    return shares


def mace(ballots: Ballots) -> Floats:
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
