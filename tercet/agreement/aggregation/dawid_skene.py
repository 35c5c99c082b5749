"""Dawid and Skene (1979): every annotator has a confusion matrix of their own."""

import numpy as np

from tercet.agreement.aggregation import em
from tercet.agreement.aggregation.ballots import Ballots
from tercet.agreement.coded import Floats

# Added to every cell, so that a mistake that somebody has not yet made is never ruled out.
SMOOTHING = 0.01


def _refit(counts: Floats, shares: Floats) -> tuple[Floats, Floats]:
    counts = counts + SMOOTHING
    return np.log(counts / counts.sum(axis=1, keepdims=True)), np.log(np.maximum(shares, 1e-12))


def dawid_skene(
    ballots: Ballots, *, iterations: int = em.ITERATIONS, tolerance: float = em.TOLERANCE
) -> Floats:
    return em.fit(ballots, _refit, iterations, tolerance)
