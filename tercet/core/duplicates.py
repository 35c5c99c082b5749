"""Finds near duplicates and minimal pairs, in time about proportional to the number of texts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import InputError
from tercet.core.minhash import LEAST_THRESHOLD, Positions, clusters, scramble, similar_pairs
from tercet.core.text import letters_key, loose_key

THRESHOLD = LEAST_THRESHOLD
# Shorter texts that differ in one word often have nothing else in common.
MINIMAL_PAIR_WORDS = 5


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
            parts = text.split()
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


def near_duplicate_groups(texts: Iterable[str], *, threshold: float = THRESHOLD) -> Positions:
    """Number the texts so that near duplicates and minimal pairs, at any remove, are equal."""
    texts = list(texts)
    pairs = related_pairs(texts, threshold=threshold)
    return clusters(len(texts), pairs["first"].to_numpy(), pairs["second"].to_numpy())


def _pair_frame(one: NDArray[np.integer], other: NDArray[np.integer]) -> pd.DataFrame:
    pairs = {"first": np.minimum(one, other), "second": np.maximum(one, other)}
    return pd.DataFrame(pairs, dtype=np.int64)
