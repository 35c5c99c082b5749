"""Krippendorff's α. Items with a single vote play no part in it."""

import numpy as np

from tercet.agreement.coded import Floats
from tercet.agreement.coefficients.base import ONE_LABEL, Disagreement, Undefined
from tercet.agreement.distances import LEVELS, Level, distances
from tercet.agreement.tally import Tally


def distance_to_others(tally: Tally, distance: Floats) -> Floats:
    """For one vote in each cell, the sum of its distances to the item's other votes."""
    total = np.zeros(len(tally.cell_count))
    for first, second in tally.cell_pairs():
        gap = distance[tally.cell_label[first], tally.cell_label[second]]
        total[first] += gap * tally.cell_count[second]
        total[second] += gap * tally.cell_count[first]
    return total


def krippendorff_alpha(tally: Tally, level: Level | None = None) -> Disagreement:
    """With no `level`, use the one that suits the kind of question."""
    total = tally.paired_votes.sum()
    shares = tally.paired_votes / total
    distance = distances(level or LEVELS[tally.votes.kind], tally.votes, tally.paired_votes)
    to_all = distance @ shares
    if not shares @ to_all > 0:
        raise Undefined(ONE_LABEL)
    within = tally.per_pattern(tally.cell_count * distance_to_others(tally, distance))
    size = tally.size * tally.paired
    reach = tally.per_pattern(tally.cell_count * to_all[tally.cell_label]) * tally.paired
    expected = (2 * reach - size * (shares @ to_all)) * total / (total - 1)
    return Disagreement(within / np.maximum(size - 1, 1), size, expected, size)
