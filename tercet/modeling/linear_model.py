"""TF-IDF of word and character n-grams, and logistic regression on it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from tercet.modeling.corpus import Marks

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


Weights = NDArray[np.float32]  # (terms + 1, labels); the last row is the intercept

_CERTAIN = 30.0  # the logit of a label that always holds


def regress(
    features: sparse.csr_matrix,
    gold: Marks,
    strength: float,
    *,
    balance: bool = False,
    multiple: bool = False,
    seed: int = 0,
) -> Weights:
    """Fit marks of the shape (rows, labels). With `multiple`, any number of labels can hold."""
    weights = np.zeros((features.shape[1] + 1, gold.shape[1]), dtype=np.float32)
    binary = not multiple and gold.shape[1] == 2
    for label in range(binary, gold.shape[1]):
        holds = gold[:, label]
        if holds.all() or not holds.any():
            weights[-1, label] = _CERTAIN if holds.any() else -_CERTAIN
            continue
        model = LogisticRegression(
            C=strength,
            class_weight="balanced" if balance else None,
            solver="liblinear",
            dual=True,
            tol=0.01,
            random_state=seed,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # held-out rows judge the fit
            # Users cannot act on these, and pyproject.toml stops short of the removal.
            warnings.filterwarnings("ignore", ".*'(C|dual|liblinear)' was deprec", FutureWarning)
            model.fit(features, holds)
        weights[:, label] = np.append(model.coef_[0], model.intercept_)
    if binary:
        weights[:, 0] = -weights[:, 1]
    return weights


def probabilities(
    weights: Weights, features: sparse.csr_matrix, *, multiple: bool = False
) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = special.expit(features @ weights[:-1] + weights[-1], dtype=float)
    return shares if multiple else shares / shares.sum(axis=1, keepdims=True)
