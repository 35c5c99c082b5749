"""Finds near duplicates and minimal pairs, in time about proportional to the number of texts.

Similarity is the Jaccard index of the character 5-grams of two texts' loose keys. Candidates
come from banded MinHash signatures (Broder 1997), computed for all texts at once, and each is
then checked exactly. So a pair may be missed, and none is made up.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError
from tercet.core.text import loose_key

THRESHOLD = 0.7
GRAM = 5
# Shorter texts that differ in one word often have nothing else in common.
MINIMAL_PAIR_WORDS = 5

# A pair at the threshold shares at least one band 99 times in 100.
_BANDS, _ROWS = 25, 5
# A text is compared with this many of its bucket, which keeps the work linear when thousands
# of texts follow one template.
_NEIGHBOURS = 12
_BLOCK_CHARACTERS = 1 << 17
_BLOCK_PAIRS = 1 << 15
_ODD = np.uint64(0x9E3779B97F4A7C15)

Positions = NDArray[np.int64]


def near_duplicate_pairs(texts: Iterable[str], *, threshold: float = THRESHOLD) -> pd.DataFrame:
    """Find the pairs of texts whose similarity is at least `threshold`.

    Returns:
        The positions ``first`` < ``second``, and their ``similarity``. Texts with one loose key
        are each paired with the first of them, which stands for them in other pairs. A large
        cluster is connected by its pairs, and not every one of them is listed.
    """
    if not THRESHOLD <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}.", f"Give one from {THRESHOLD} to 1.")
    # Sorted keys make the pairs independent of the order of the texts.
    codes, keys = pd.factorize(np.array([loose_key(t) for t in texts], dtype=object), sort=True)
    stands_for = np.unique(codes, return_index=True)[1]
    repeats = np.flatnonzero(stands_for[codes] != np.arange(len(codes)))
    left, right = _candidates(keys, threshold)
    grams = lru_cache(maxsize=1 << 12)(_grams)
    similarity = np.array(
        [_jaccard(grams(a), grams(b)) for a, b in zip(keys[left], keys[right], strict=True)]
    )
    close = similarity >= threshold
    pairs = _pair_frame(
        np.concatenate([stands_for[codes[repeats]], stands_for[left[close]]]),
        np.concatenate([repeats, stands_for[right[close]]]),
    )
    pairs["similarity"] = np.concatenate([np.ones(len(repeats)), similarity[close]])
    return pairs.sort_values(["first", "second"], ignore_index=True)


def minimal_pairs(texts: Iterable[str]) -> pd.DataFrame:
    """Find texts of five words or more that differ in one word, as ``first`` < ``second``.

    Those that differ in the same place are each paired with the first of them.
    """
    numbers: dict[str, int] = {}
    number_of = lru_cache(maxsize=1 << 18)(
        lambda word: numbers.setdefault(loose_key(word), len(numbers))
    )
    sizes: list[int] = []

    def words() -> Iterator[int]:
        for text in texts:
            parts = text.split()
            sizes.append(len(parts) if len(parts) >= MINIMAL_PAIR_WORDS else 0)
            yield from map(number_of, parts[: sizes[-1]])

    marks = np.fromiter(words(), dtype=np.uint64)
    lengths = np.array(sizes, dtype=np.int64)
    owner = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    starts = np.cumsum(lengths) - lengths
    place = (np.arange(len(marks)) - starts[owner]).astype(np.uint64)
    marks = _scramble((marks << np.uint64(24)) + place + np.uint64(1))
    totals = np.zeros(len(lengths), dtype=np.uint64)
    np.add.at(totals, owner, marks)
    # The sum of a text's other words is equal for texts that differ in this word alone.
    others = totals[owner] - marks
    order = np.argsort(others, kind="stable")
    others, owner = others[order], owner[order]
    opens = np.append(True, others[1:] != others[:-1])[: len(others)]
    leader = owner[opens][np.cumsum(opens) - 1]
    pairs = _pair_frame(leader[~opens], owner[~opens]).drop_duplicates()
    return pairs.sort_values(["first", "second"], ignore_index=True)


def related_pairs(texts: Sequence[str], *, threshold: float = THRESHOLD) -> pd.DataFrame:
    """Find the pairs that must share a group: near duplicates and minimal pairs."""
    near = near_duplicate_pairs(texts, threshold=threshold)[["first", "second"]]
    return pd.concat([near, minimal_pairs(texts)]).drop_duplicates(ignore_index=True)


def near_duplicate_groups(texts: Iterable[str], *, threshold: float = THRESHOLD) -> Positions:
    """Number the texts so that near duplicates and minimal pairs, at any remove, are equal."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    texts = list(texts)
    pairs = related_pairs(texts, threshold=threshold)
    edges = (np.ones(len(pairs), dtype=bool), (pairs["first"], pairs["second"]))
    graph = coo_array(edges, shape=(len(texts), len(texts)))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)


def _pair_frame(one: NDArray[np.integer], other: NDArray[np.integer]) -> pd.DataFrame:
    pairs = {"first": np.minimum(one, other), "second": np.maximum(one, other)}
    return pd.DataFrame(pairs, dtype=np.int64)


def _grams(key: str) -> frozenset[str]:
    return frozenset([key[start : start + GRAM] for start in range(max(1, len(key) - GRAM + 1))])


def _jaccard(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)


def _scramble(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for shift in (32, 29):
        values = values * _ODD
        values ^= values >> np.uint64(shift)
    return values


def _signatures(keys: NDArray[np.object_]) -> Iterator[tuple[slice, NDArray[np.uint32]]]:
    """Yield runs of keys, each with its MinHash values as an array (hashes, keys)."""
    multipliers = _scramble(np.arange(1, _BANDS * _ROWS + 1, dtype=np.uint64)).astype(np.uint32) | 1
    lengths = np.maximum(np.fromiter(map(len, keys), dtype=np.int64, count=len(keys)), GRAM)
    blocks = np.unique(np.cumsum(lengths) // _BLOCK_CHARACTERS, return_index=True)[1]
    for start, stop in pairwise([*blocks, len(keys)]):
        joined = "".join([key.ljust(GRAM) for key in keys[start:stop]])
        characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
        counts = lengths[start:stop] - GRAM + 1
        # Grams that run from one key into the next are stepped over.
        places = np.arange(counts.sum()) + np.repeat(np.arange(len(counts)) * (GRAM - 1), counts)
        wide = np.zeros(len(places), dtype=np.uint64)
        for offset in range(GRAM):
            wide = (wide + characters[places + offset]) * _ODD
        hashes = _scramble(wide).astype(np.uint32)
        offsets = np.cumsum(counts) - counts
        minima = [np.minimum.reduceat(hashes * multiplier, offsets) for multiplier in multipliers]
        yield slice(start, stop), np.array(minima)


def _candidates(keys: NDArray[np.object_], threshold: float) -> tuple[Positions, Positions]:
    """Return the pairs of keys that share a band and whose signatures are much alike."""
    buckets = np.zeros((_BANDS, len(keys)), dtype=np.uint64)
    sketches = np.zeros((len(keys), _BANDS * _ROWS), dtype=np.uint8)
    for run, minima in _signatures(keys):
        sketches[run] = (minima >> np.uint32(8)).T
        for row in range(_ROWS):
            buckets[:, run] = (buckets[:, run] + minima[row::_ROWS]) * _ODD
    # Three standard errors below the threshold.
    least_alike = (threshold - 0.125) * _BANDS * _ROWS
    found = [np.empty(0, dtype=np.int64)]
    for band in range(_BANDS):
        for left, right in _bucket_neighbours(buckets[band], buckets[band - 1]):
            alike = (sketches[left] == sketches[right]).sum(axis=1, dtype=np.uint8) >= least_alike
            left, right = left[alike], right[alike]
            found.append(np.minimum(left, right) * len(keys) + np.maximum(left, right))
    left, right = np.divmod(np.unique(np.concatenate(found)), max(1, len(keys)))
    return left, right


def _bucket_neighbours(
    buckets: NDArray[np.uint64], then_by: NDArray[np.uint64]
) -> Iterator[tuple[Positions, Positions]]:
    # Within a bucket, keys that share a second band stand side by side.
    low = np.uint64(16)
    order = np.argsort((buckets >> low << low) | (then_by >> np.uint64(48)), kind="stable")
    ordered = buckets[order] >> low
    places = np.arange(len(order))
    for distance in range(1, _NEIGHBOURS + 1):
        places = places[places + distance < len(order)]
        places = places[ordered[places] == ordered[places + distance]]
        for start in range(0, len(places), _BLOCK_PAIRS):
            block = places[start : start + _BLOCK_PAIRS]
            yield order[block], order[block + distance]
