"""TF-IDF of word and character n-grams, kept as plain lists and arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

_WORDS = {"ngram_range": (1, 2), "token_pattern": r"\w+"}
_CHARACTERS = {"analyzer": "char_wb", "ngram_range": (2, 5)}
_MOST_TERMS = 200_000  # of each kind


def _count(
    texts: Sequence[str], terms: list[str] | None, **options: object
) -> tuple[sparse.csr_matrix, list[str]]:
    counter = CountVectorizer(vocabulary=terms, dtype=np.float32, **options)
    # One more text, dropped below, keeps the vocabulary from ever being empty.
    counts = counter.fit_transform([*texts, "a"])[:-1]
    return counts, terms or counter.get_feature_names_out().tolist()


def _character_counts(
    texts: Sequence[str], terms: list[str] | None
) -> tuple[sparse.csr_matrix, list[str]]:
    """No n-gram crosses a space, so each distinct word is cut up once, not at each use."""
    uses, words = _count(texts, None, token_pattern=r"\S+")
    pieces, terms = _count(words, terms, **_CHARACTERS)
    return uses @ pieces, terms


@dataclass(frozen=True)
class Ngrams:
    """The terms of the two kinds, and their inverse document frequencies in that order."""

    words: list[str]
    characters: list[str]
    idf: NDArray[np.float32]

    @classmethod
    def learn(cls, texts: Sequence[str]) -> tuple["Ngrams", sparse.csr_matrix]:
        """Return the vocabulary of some texts, and their features."""
        counts, terms, spread = [], [], []
        for matrix, names in (_count(texts, None, **_WORDS), _character_counts(texts, None)):
            texts_with = np.bincount(matrix.indices, minlength=len(names))
            kept = np.sort(np.argsort(-texts_with, kind="stable")[:_MOST_TERMS])
            counts.append(matrix[:, kept])
            terms.append([names[position] for position in kept])
            spread.append(texts_with[kept])
        idf = np.log((1 + len(texts)) / (1 + np.concatenate(spread))) + 1
        ngrams = cls(terms[0], terms[1], idf.astype(np.float32))
        return ngrams, ngrams._weighted(counts)

    def features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        words = _count(texts, self.words, **_WORDS)[0]
        return self._weighted([words, _character_counts(texts, self.characters)[0]])

    def _weighted(self, counts: list[sparse.csr_matrix]) -> sparse.csr_matrix:
        for matrix, idf in zip(counts, np.split(self.idf, [len(self.words)]), strict=True):
            matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
        return sparse.hstack([normalize(matrix, copy=False) for matrix in counts], format="csr")
