"""Answers of marked spans as sets of characters and of words, so that two are quick to compare.

A set is a Python integer with one bit for each member, and an array holds one set for each answer.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tercet.core.spans import Marking, read_marking

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
Sets = NDArray[np.object_]


def sizes(sets: Sets) -> Floats:
    return np.fromiter(map(int.bit_count, sets.tolist()), float, len(sets))


def dice(sets: Sets, first: Codes, second: Codes) -> Floats:
    """2 |A ∩ B| / (|A| + |B|) for these pairs of sets, and 1 where both are empty (Dice 1945)."""
    one, other = sets[first], sets[second]
    shared = 2 * sizes(one & other)
    total = shared + sizes(one ^ other)
    return np.divide(shared, total, out=np.ones(len(total)), where=total > 0)


def _sets(members: Iterable[int]) -> Sets:
    return np.fromiter(members, object)


def _stretch(start: int, length: int) -> int:
    return ((1 << length) - 1) << start


def _by_combination(marking: Marking) -> dict[frozenset[str], int]:
    """Sort the marked words by the labels that each has. Spans of two labels may overlap."""
    found: dict[frozenset[str], int] = defaultdict(int)
    marked = 0
    for span in marking.spans:
        words = _stretch(span.first_word, len(span.words))
        for labels, held in list(found.items()) if words & marked else ():
            found[labels] ^= held & words
            found[labels | {span.label}] |= held & words
        found[frozenset([span.label])] |= words & ~marked
        marked |= words
    return found


@dataclass(frozen=True)
class Markings:
    """The arrays hold one entry for each distinct answer.

    Attributes:
        word_count: how many words its text has.
        labelled: a bit for each pair of a word and the combination of labels that it was given.
        combinations: for each combination of labels, the answers that use it, and on which words.
    """

    word_count: Floats
    characters: Sets
    words: Sets
    labelled: Sets
    combinations: dict[frozenset[str], tuple[Codes, Sets]]

    def with_label(self, label: str) -> Sets:
        """Return the words to which each answer gives this label."""
        words = np.zeros(len(self.words), dtype=object)
        for labels, (answers, held) in self.combinations.items():
            if label in labels:
                words[answers] |= held
        return words


@lru_cache(maxsize=8)  # every slice of a question asks again
def markings_of(answers: tuple[str, ...]) -> Markings:
    used: dict[frozenset[str], tuple[int, list[int], list[int]]] = {}
    counts, characters, words, labelled = [], [], [], []
    for code, marking in enumerate(map(read_marking, answers)):
        letters = marked = pairs = 0
        for span in marking.spans:
            letters |= _stretch(span.start, span.end - span.start)
        for labels, held in _by_combination(marking).items():
            place, codes, sets = used.get(labels) or used.setdefault(labels, (len(used), [], []))
            codes.append(code)
            sets.append(held)
            marked |= held
            pairs |= held << place * marking.word_count
        counts.append(marking.word_count)
        characters.append(letters)
        words.append(marked)
        labelled.append(pairs)
    combinations = {key: (np.array(codes), _sets(sets)) for key, (_, codes, sets) in used.items()}
    return Markings(
        np.array(counts, dtype=float),
        _sets(characters),
        _sets(words),
        _sets(labelled),
        combinations,
    )


def word_gaps(answers: Sequence[str], first: Codes, second: Codes) -> Floats:
    """Return 0 for two answers that give the same words the same labels, and 1 for no overlap."""
    return 1 - dice(markings_of(tuple(answers)).labelled, first, second)
