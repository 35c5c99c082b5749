"""TF-IDF of word and character n-grams. The features are those of scikit-learn's vectoriser."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from tercet.core.items import read_fields
from tercet.core.text import words_of
from tercet.modeling.corpus import needs_any_script

Counted = tuple[sparse.csr_matrix, pa.Array]  # with the term of each column

_PLAIN_WORD = re.compile(r"\w+")  # see `needs_any_script`
_MOST_TERMS = 200_000  # of each kind
_CONTEXT_WEIGHT = 0.5  # beside the text, which is what is judged


def _count(
    texts: Sequence[str], cut: Callable[[str], list[str]], terms: pa.Array | None = None
) -> Counted:
    """Count the given terms, or all that occur. Arrow looks them up far faster than a dict."""
    pieces = list(map(cut, texts))
    flat = pa.array(list(chain.from_iterable(pieces)), pa.large_string())
    if terms is None:
        encoded = flat.dictionary_encode()
        columns, terms = encoded.indices.to_numpy(), encoded.dictionary
    else:
        columns = pc.index_in(flat, terms).fill_null(-1).to_numpy()
    rows = np.arange(len(texts), dtype=np.int32).repeat(list(map(len, pieces)))[columns >= 0]
    cells = np.ones(len(rows), dtype=np.float32), (rows, columns[columns >= 0])
    return sparse.csr_matrix(cells, shape=(len(texts), len(terms))), terms


def _word_counts(texts: Sequence[str], terms: pa.Array | None, any_script: bool) -> Counted:
    def words_and_pairs(text: str) -> list[str]:
        words = (words_of if any_script else _PLAIN_WORD.findall)(text.lower())
        return [*words, *map(" ".join, pairwise(words))]

    return _count(texts, words_and_pairs, terms)


def _character_counts(texts: Sequence[str], terms: pa.Array | None) -> Counted:
    """No n-gram crosses a space, so each distinct word is cut up once, not at each use."""

    def pieces_of(word: str) -> list[str]:
        return [word[at : at + size] for size in (2, 3, 4, 5) for at in range(len(word) - size + 1)]

    uses, words = _count(texts, lambda text: text.lower().split())
    pieces, terms = _count([f" {word} " for word in words.to_pylist()], pieces_of, terms)
    return uses @ pieces, terms


@dataclass(frozen=True)
class Ngrams:
    """The terms of the two kinds, and their inverse document frequencies in that order."""

    words: pa.Array
    characters: pa.Array
    idf: NDArray[np.float32]
    any_script: bool = False

    @classmethod
    def learn(cls, texts: Sequence[str]) -> tuple["Ngrams", sparse.csr_matrix]:
        """Return the vocabulary of some texts, commonest terms first, and their features."""
        counts, terms, spread = [], [], []
        any_script = needs_any_script(texts)
        for matrix, names in (
            _word_counts(texts, None, any_script),
            _character_counts(texts, None),
        ):
            texts_with = np.bincount(matrix.indices, minlength=len(names))
            kept = np.argsort(-texts_with, kind="stable")[:_MOST_TERMS]
            counts.append(matrix[:, kept])
            terms.append(names.take(kept))
            spread.append(texts_with[kept])
        idf = np.log((1 + len(texts)) / (1 + np.concatenate(spread))) + 1
        ngrams = cls(terms[0], terms[1], idf.astype(np.float32), any_script)
        return ngrams, ngrams._weighted(counts)

    def features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        words = _word_counts(texts, self.words, self.any_script)[0]
        return self._weighted([words, _character_counts(texts, self.characters)[0]])

    def _weighted(self, counts: list[sparse.csr_matrix]) -> sparse.csr_matrix:
        for matrix, idf in zip(counts, np.split(self.idf, [len(self.words)]), strict=True):
            matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
            lengths = np.sqrt(squared(matrix) @ np.ones_like(idf))
            matrix.data /= lengths.repeat(np.diff(matrix.indptr))
        return sparse.hstack(counts, format="csr")


def squared(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Square each cell. SciPy's `power` would first sort every row."""
    return sparse.csr_matrix((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)


@dataclass(frozen=True)
class Vocabulary:
    """The n-grams of the texts and, as features of their own, those of their context."""

    text: Ngrams
    context: Ngrams | None = None

    @classmethod
    def learn(cls, rows: pd.DataFrame) -> tuple["Vocabulary", sparse.csr_matrix]:
        """Return the vocabulary of rows with a ``text`` and any ``context``, and their features."""
        text, features = Ngrams.learn(rows["text"].tolist())
        if "context" not in rows or not any(contexts := _context_texts(rows)):
            return cls(text), features
        context, more = Ngrams.learn(contexts)
        return cls(text, context), _side_by_side(features, more)

    def features(self, rows: pd.DataFrame) -> sparse.csr_matrix:
        features = self.text.features(rows["text"].tolist())
        if self.context is None:
            return features
        return _side_by_side(features, self.context.features(_context_texts(rows)))


def _context_texts(rows: pd.DataFrame) -> list[str]:
    return ["\n".join(read_fields(cell).values()) for cell in rows.get("context", [""] * len(rows))]


def _side_by_side(text: sparse.csr_matrix, context: sparse.csr_matrix) -> sparse.csr_matrix:
    return sparse.hstack([text, context * np.float32(_CONTEXT_WEIGHT)], format="csr")
