"""How far apart two labels are, from 0 to 1, at each level of measurement."""

from typing import Literal

import numpy as np

from tercet.agreement.coded import CodedVotes, Floats, as_numbers
from tercet.core.scheme import Kind

Level = Literal["nominal", "ordinal", "interval", "MASI"]

LEVELS: dict[Kind, Level] = {"single": "nominal", "ordinal": "ordinal", "multiple": "MASI"}


def squared_gaps(positions: Floats) -> Floats:
    gaps = np.subtract.outer(positions, positions) ** 2
    scaled: Floats = gaps / (gaps.max(initial=0) or 1)
    return scaled


def mid_ranks(label_votes: Floats) -> Floats:
    """Place each ordinal label at the middle of the votes that it received (last axis)."""
    return np.cumsum(label_votes, axis=-1) - label_votes / 2


def _masi(votes: CodedVotes) -> Floats:
    """Passonneau (2006): Jaccard overlap, times 2/3 for a subset and 1/3 for a partial overlap."""
    held = votes.membership.astype(float)
    sizes = held.sum(axis=1)
    distance = np.empty((len(held), len(held)))
    for row, size in enumerate(sizes):
        shared = held @ held[row]
        nested = shared == np.minimum(sizes, size)
        jaccard = shared / np.maximum(sizes + size - shared, 1)
        distance[row] = 1 - jaccard * np.where(nested, 2 / 3, 1 / 3)
    np.fill_diagonal(distance, 0)
    return distance


def distances(level: Level, votes: CodedVotes, label_votes: Floats) -> Floats:
    """Return the labels × labels matrix. Ordinal distances depend on the votes for each label."""
    if level == "nominal":
        return 1 - np.eye(len(votes.labels))
    if level == "ordinal":
        return squared_gaps(mid_ranks(label_votes))
    if level == "interval":
        values = as_numbers(votes.labels) or range(len(votes.labels))
        return squared_gaps(np.array(values, dtype=float))
    return _masi(votes)
