"""Dawid and Skene (1979): every annotator has a confusion matrix of their own."""

import numpy as np

from tercet.agreement.aggregation import em
from tercet.agreement.aggregation.ballots import Ballots
from tercet.agreement.coded import Floats

# Every annotator starts with this many votes on each true label, spread as the whole team's are.
# Without them, somebody with five votes looks flawless or hopeless, and outweighs everyone else.
PRIOR_VOTES = 3.0


def _refit(counts: Floats) -> Floats:
    team = counts.sum(axis=0) + 1
    counts = counts + PRIOR_VOTES * team / team.sum(axis=0)
    log_vote: Floats = np.log(counts / counts.sum(axis=1, keepdims=True))
    return log_vote


def dawid_skene(
    ballots: Ballots, *, iterations: int = em.ITERATIONS, tolerance: float = em.TOLERANCE
) -> Floats:
    return em.fit(ballots, _refit, iterations, tolerance)
