"""Expectation-maximisation for models in which annotators err independently of each other."""

from collections.abc import Callable

import numpy as np

from tercet.agreement.aggregation.ballots import Ballots
from tercet.agreement.aggregation.majority import majority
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
