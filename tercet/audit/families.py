"""Which rows must share a fold, so that no row vouches for another."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from tercet.core.duplicates import related_pairs
from tercet.core.minhash import Positions, clusters
from tercet.core.text import letters_key

_PIECES = 50  # a piece of a chain holds at most a 50th of the rows, so that folds come out even


def families(texts: pd.Series, groups: pd.Series, parts: int) -> tuple[pd.Series, int]:
    """Merge the groups that hold repeats, near duplicates or minimal pairs of each other.

    In templated data these chain into one family. One that would fill more than one of `parts`
    equal parts is cut into small pieces, in which the most similar texts stay together. A group
    and the repeats of a text are never divided. The order of the rows changes nothing.

    Returns:
        Each row's family, named after its first group, and the number of rows in such chains.
    """
    text_of, distinct = pd.factorize(texts, sort=True)
    group_of, names = pd.factorize(groups, sort=True)
    letters_of = pd.factorize(distinct.map(letters_key))[0][text_of]
    whole = clusters(len(names) + len(distinct), group_of, len(names) + letters_of)[group_of]
    whole = pd.Series(group_of).groupby(whole).transform("min").to_numpy()
    whole_of_text = np.zeros(len(distinct), dtype=np.int64)
    whole_of_text[text_of] = whole
    pairs = related_pairs(distinct.tolist())
    left, right = (whole_of_text[pairs[end]] for end in ("first", "second"))
    family = clusters(len(names), left, right)
    chained = np.bincount(family[whole], minlength=len(names))[family] > len(texts) / parts
    kept = ~chained[left]
    sizes = np.bincount(whole, minlength=len(names))
    kept[~kept] = _within_size(left[~kept], right[~kept], sizes, max(2, len(texts) // _PIECES))
    family = clusters(len(names), left[kept], right[kept])
    first = pd.Series(whole).groupby(family[whole]).transform("min").to_numpy()
    divided = chained[whole] & (family[left] != family[right]).any()
    return pd.Series(names[first], texts.index), int(divided.sum())


def _within_size(left: Positions, right: Positions, sizes: Positions, most: int) -> list[bool]:
    """Go through the links in order, and take each that leaves its piece with `most` rows."""
    pieces, rows, taken = DisjointSet(range(len(sizes))), sizes.tolist(), []
    for one, other in zip(left.tolist(), right.tolist(), strict=True):
        together = rows[pieces[one]] + rows[pieces[other]]
        taken.append(together <= most and pieces.merge(one, other))
        if taken[-1]:
            rows[pieces[one]] = together
    return taken
