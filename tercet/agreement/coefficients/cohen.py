"""Cohen's κ (1960) for two annotators, with quadratic weights (1968) for ordinal labels."""

import numpy as np

from tercet.agreement.coded import CodedVotes, Codes, Floats, add_up
from tercet.agreement.coefficients.base import ONE_LABEL, Disagreement, Undefined
from tercet.agreement.distances import squared_gaps


def cohen_weights(votes: CodedVotes) -> Floats:
    """Return the labels × labels matrix of disagreement weights."""
    if votes.kind == "ordinal":
        return squared_gaps(np.arange(len(votes.labels), dtype=float))
    return 1 - np.eye(len(votes.labels))


def cohen_kappa(first: Codes, second: Codes, items: Floats, weights: Floats) -> Disagreement:
    """Here a pattern is two labels, one from each annotator, and `items` is how often it occurs."""
    to_first = add_up(first, items, len(weights)) @ weights / items.sum()
    to_second = add_up(second, items, len(weights)) @ weights / items.sum()
    expected = float(items @ to_second[first] / items.sum())
    if not expected > 0:
        raise Undefined(ONE_LABEL)
    return Disagreement(weights[first, second], 1.0, to_second[first] + to_first[second] - expected)
