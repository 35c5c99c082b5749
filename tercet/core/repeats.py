"""Finds annotators who have two rows for one item, without sorting all the rows."""

import numpy as np
from numpy.typing import NDArray

_SLOTS = 16


def repeated_pair(item: NDArray[np.int_], annotator: NDArray[np.int_]) -> tuple[int, int] | None:
    """Return an item's and an annotator's code, each from -1 up, that share two rows or more."""
    if not len(item):
        return None
    # Rows that repeat each other fall in one slot, and few other rows do. The counts are single
    # bytes, so where they might have wrapped round, every row is looked at.
    slot = (item.astype(np.intp) + 1) * _SLOTS + (annotator & (_SLOTS - 1))
    counts = np.zeros(slot.max() + 1, dtype=np.uint8)
    np.add.at(counts, slot, np.uint8(1))
    rows = np.flatnonzero((counts[slot] > 1) | (counts.sum(dtype=np.intp) != len(slot)))
    width = int(annotator.max()) + 2
    pairs = np.sort((item[rows].astype(np.intp) + 1) * width + annotator[rows] + 1)
    if not len(again := pairs[1:][pairs[1:] == pairs[:-1]]):
        return None
    return int(again[0]) // width - 1, int(again[0]) % width - 1
