"""MACE (Hovy et al. 2013): an annotator either knows the label, or guesses by a habit of their own.

It is fitted by variational Bayes, and departs from the paper twice. It starts from the shares of
the votes and not from random restarts, so the same votes always give the same labels. And it learns
how common each label is: if all were taken to be equally common, then where one is rare a careful
annotator would look like somebody who always guesses the other.
"""

import numpy as np

from tercet.agreement.aggregation import em
from tercet.agreement.aggregation.ballots import Ballots
from tercet.agreement.coded import Floats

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

    return em.fit(ballots, refit, em.ITERATIONS, em.TOLERANCE)
