"""Finds near duplicates and minimal pairs, in time about proportional to the number of texts.

Similarity is the Jaccard index of the strings' character 5-grams. Every candidate is checked on
the grams themselves, so a pair may be missed and none is made up.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError
from tercet.core.text import letters_key, loose_key, spaced_words

GRAM = 5
# A pair as similar as this shares at least one band 99 times in 100.
THRESHOLD = 0.7
# Shorter texts that differ in one word often have nothing else in common.
MINIMAL_PAIR_WORDS = 5
_BANDS, _ROWS = 25, 5

# These keep the work linear when thousands of strings follow one template: a crowded bucket's
# members meet only their neighbours, and those with enough pairs seek no more in their cluster.
_CROWDED = 24
_NEIGHBOURS = 2
_ENOUGH_PAIRS = 16

_BLOCK_CHARACTERS = 1 << 17
_BLOCK_PAIRS = 1 << 15
_ODD = np.uint64(0x9E3779B97F4A7C15)

Positions = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Strings = NDArray[np.object_]


def similar_pairs(
    keys: Strings, threshold: float
) -> tuple[Positions, Positions, NDArray[np.float64]]:
    """Return the positions and the similarity of pairs among some distinct strings."""
    buckets, sketches = _signatures(keys)
    least_alike = (threshold - 0.125) * _BANDS * _ROWS  # three standard errors below it
    nothing: Positions = np.empty(0, dtype=np.int64)
    tested = left = right = nothing
    similarity: NDArray[np.float64] = np.empty(0)
    for band in range(_BANDS):
        cluster = clusters(len(keys), left, right)
        sated = np.bincount(np.concatenate([left, right]), minlength=len(keys)) >= _ENOUGH_PAIRS
        codes = [nothing]
        for one, other in _bucket_neighbours(buckets[band], buckets[band - 1]):
            open_ = (cluster[one] != cluster[other]) | ~(sated[one] & sated[other])
            one, other = one[open_], other[open_]
            alike = (sketches[one] == sketches[other]).sum(axis=1, dtype=np.uint8) >= least_alike
            codes.append((np.minimum(one, other) * len(keys) + np.maximum(one, other))[alike])
        fresh = np.setdiff1d(np.concatenate(codes), tested, assume_unique=True)
        tested = np.concatenate([tested, fresh])
        one, other = np.divmod(np.sort(fresh), max(1, len(keys)))
        exact = _jaccard(keys, one, other)
        close = exact >= threshold
        left, right = np.concatenate([left, one[close]]), np.concatenate([right, other[close]])
        similarity = np.concatenate([similarity, exact[close]])
    return left, right, similarity


def clusters(size: int, left: Positions, right: Positions) -> Positions:
    """Number `size` things so that those joined by pairs, at any remove, are equal.

    SciPy's `connected_components` gives the same, but importing it slows most commands by a sixth.
    """
    lowest = np.arange(size)  # the lowest thing that each is known to be joined to
    while (apart := lowest[left] != lowest[right]).any():
        left, right = lowest[left[apart]], lowest[right[apart]]
        np.minimum.at(lowest, np.maximum(left, right), np.minimum(left, right))
        while (lowest[lowest] != lowest).any():
            lowest = lowest[lowest]
    return np.asarray(np.unique(lowest, return_inverse=True)[1], dtype=np.int64)


def scramble(values: Hashes) -> Hashes:
    for shift in (32, 29):
        values = values * _ODD
        values ^= values >> np.uint64(shift)
    return values


def _gram_hashes(keys: Strings) -> tuple[Hashes, Positions]:
    """Return the hashes of all the keys' grams, and the offset at which each key's start."""
    padded = [key.ljust(GRAM) for key in keys]
    characters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32)
    counts = np.fromiter(map(len, padded), dtype=np.int64, count=len(keys)) - GRAM + 1
    # Grams that run from one key into the next are stepped over.
    places = np.arange(counts.sum()) + np.repeat(np.arange(len(keys)) * (GRAM - 1), counts)
    hashes = np.zeros(len(places), dtype=np.uint64)
    for offset in range(GRAM):
        hashes = (hashes + characters[places + offset]) * _ODD
    return scramble(hashes), np.cumsum(counts) - counts


def _signatures(keys: Strings) -> tuple[Hashes, NDArray[np.uint8]]:
    """Return each key's bucket in every band, and one byte of each of its MinHash values."""
    multipliers = scramble(np.arange(1, _BANDS * _ROWS + 1, dtype=np.uint64)).astype(np.uint32) | 1
    buckets = np.zeros((_BANDS, len(keys)), dtype=np.uint64)
    sketches = np.zeros((len(keys), _BANDS * _ROWS), dtype=np.uint8)
    ends = np.cumsum(np.fromiter(map(len, keys), dtype=np.int64, count=len(keys)))
    blocks = np.unique(ends // _BLOCK_CHARACTERS, return_index=True)[1]
    for start, stop in pairwise([*blocks, len(keys)]):
        wide, offsets = _gram_hashes(keys[start:stop])
        hashes = wide.astype(np.uint32)
        minima = np.array([np.minimum.reduceat(hashes * one, offsets) for one in multipliers])
        sketches[start:stop] = (minima >> np.uint32(8)).T
        for row in range(_ROWS):
            buckets[:, start:stop] = (buckets[:, start:stop] + minima[row::_ROWS]) * _ODD
    return buckets, sketches


def _bucket_neighbours(buckets: Hashes, then_by: Hashes) -> Iterator[tuple[Positions, Positions]]:
    # Within a bucket, keys that share a second band stand side by side.
    low = np.uint64(16)
    order = np.argsort((buckets >> low << low) | (then_by >> np.uint64(48)), kind="stable")
    ordered = buckets[order] >> low
    bucket = np.cumsum(np.append(True, ordered[1:] != ordered[:-1])[: len(order)])
    crowded = np.bincount(bucket)[bucket] > _CROWDED
    places: Positions = np.arange(len(order))
    for distance in range(1, _CROWDED):
        places = places[places + distance < len(order)]
        places = places[bucket[places] == bucket[places + distance]]
        if distance > _NEIGHBOURS:
            places = places[~crowded[places]]
        for start in range(0, len(places), _BLOCK_PAIRS):
            block = places[start : start + _BLOCK_PAIRS]
            yield order[block], order[block + distance]


def _jaccard(keys: Strings, left: Positions, right: Positions) -> NDArray[np.float64]:
    from scipy.sparse import csr_array  # slow to import

    parts = [np.empty(0)]
    for start in range(0, len(left), _BLOCK_PAIRS):
        pairs = np.stack([side[start : start + _BLOCK_PAIRS] for side in (left, right)])
        involved, rows = np.unique(pairs, return_inverse=True)
        hashes, offsets = _gram_hashes(keys[involved])
        columns = (hashes >> np.uint64(2)).astype(np.int64)
        cells = (np.ones(len(hashes), dtype=bool), columns, np.append(offsets, len(hashes)))
        grams = csr_array(cells, shape=(len(involved), 1 << 62))
        grams.sum_duplicates()
        one, other = (grams[side] for side in rows.reshape(pairs.shape))
        shared = np.diff(one.multiply(other).indptr)
        parts.append(shared / (np.diff(one.indptr) + np.diff(other.indptr) - shared))
    return np.concatenate(parts)


def near_duplicate_pairs(texts: Iterable[str], *, threshold: float = THRESHOLD) -> pd.DataFrame:
    """Find the pairs of texts whose similarity is at least `threshold`.

    Similarity is the Jaccard index of the character 5-grams of the texts' loose keys. Texts that
    `differ_in_signs` are no near duplicates.

    Returns:
        The positions ``first`` < ``second``, and their ``similarity``. Texts with one loose key
        are each paired with the first of them, which stands for them in other pairs. A large
        cluster is connected by its pairs, and not every one of them is listed.
    """
    texts = list(texts)
    pairs = _similar([loose_key(text) for text in texts], threshold)
    return without_sign_pairs(pairs, texts)


def differ_in_signs(one: str, other: str) -> bool:
    """Say whether two texts have the same words, and each an emoji or sign that the other lacks.

    There the sign carries the meaning. A text that only gains an emoji is still a copy.
    """
    if letters_key(one) != letters_key(other):
        return False
    ours, theirs = set(loose_key(one)), set(loose_key(other))
    return bool(ours - theirs and theirs - ours)


def without_sign_pairs(pairs: pd.DataFrame, texts: Sequence[str]) -> pd.DataFrame:
    """Drop the pairs ``first`` and ``second`` whose texts `differ_in_signs`."""
    ends = zip(pairs["first"].tolist(), pairs["second"].tolist(), strict=True)
    apart = np.array([differ_in_signs(texts[one], texts[other]) for one, other in ends], dtype=bool)
    return pairs[~apart].reset_index(drop=True)


def _similar(text_keys: Sequence[str], threshold: float) -> pd.DataFrame:
    if not THRESHOLD <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}.", f"Give one from {THRESHOLD} to 1.")
    # Sorted keys make the pairs independent of the order of the texts.
    codes, keys = pd.factorize(np.array(text_keys, dtype=object), sort=True)
    stands_for = np.unique(codes, return_index=True)[1]
    repeats = np.flatnonzero(stands_for[codes] != np.arange(len(codes)))
    left, right, similarity = similar_pairs(keys, threshold)
    pairs = _pair_frame(
        np.concatenate([stands_for[codes[repeats]], stands_for[left]]),
        np.concatenate([repeats, stands_for[right]]),
    )
    pairs["similarity"] = np.concatenate([np.ones(len(repeats)), similarity])
    return pairs.sort_values(["first", "second"], ignore_index=True)


def minimal_pairs(texts: Iterable[str]) -> pd.DataFrame:
    """Find texts of five words or more that differ in one word, as ``first`` < ``second``.

    Those that differ in the same place are each paired with the first of them.
    """
    numbers: dict[str, int] = {}
    number_of = lru_cache(maxsize=1 << 18)(
        lambda word: numbers.setdefault(letters_key(word), len(numbers))
    )
    sizes: list[int] = []

    def words() -> Iterator[int]:
        for text in texts:
            parts = spaced_words(text)
            sizes.append(len(parts) if len(parts) >= MINIMAL_PAIR_WORDS else 0)
            yield from map(number_of, parts[: sizes[-1]])

    marks = np.fromiter(words(), dtype=np.uint64)
    lengths = np.array(sizes, dtype=np.int64)
    owner = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    starts = np.cumsum(lengths) - lengths
    place = (np.arange(len(marks)) - starts[owner]).astype(np.uint64)
    marks = scramble((marks << np.uint64(24)) + place + np.uint64(1))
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
    """Find the pairs that must share a group: near duplicates and minimal pairs.

    Texts that differ only in their emoji or signs are among them, as any minimal pair is.

    Returns:
        The positions ``first`` < ``second``, the most similar near duplicates first.
    """
    near = _similar([letters_key(text) for text in texts], threshold)
    near = near.sort_values("similarity", ascending=False, kind="stable")[["first", "second"]]
    return pd.concat([near, minimal_pairs(texts)]).drop_duplicates(ignore_index=True)


def _pair_frame(one: NDArray[np.integer], other: NDArray[np.integer]) -> pd.DataFrame:
    pairs = {"first": np.minimum(one, other), "second": np.maximum(one, other)}
    return pd.DataFrame(pairs, dtype=np.int64)
