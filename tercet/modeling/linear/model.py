"""TF-IDF of word and character n-grams, and logistic regression on it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from tercet.core.items import read_fields
from tercet.core.text import words_of
from tercet.modeling.corpus import Marks, needs_any_script

_PLAIN_WORDS = {"token_pattern": r"\w+"}  # see `needs_any_script`
_ANY_WORDS = {"tokenizer": words_of, "token_pattern": None}
_CHARACTERS = {"analyzer": "char_wb", "ngram_range": (2, 5)}
_MOST_TERMS = 200_000  # of each kind
_CONTEXT_WEIGHT = 0.5  # beside the text, which is what is judged


def _count(
    texts: Sequence[str], terms: list[str] | None, **options: object
) -> tuple[sparse.csr_matrix, list[str]]:
    counter = CountVectorizer(vocabulary=terms, dtype=np.float32, **options)
    # One more text, dropped below, keeps the vocabulary from ever being empty.
    counts = counter.fit_transform([*texts, "a"])[:-1]
    return counts, terms or counter.get_feature_names_out().tolist()


def _word_counts(
    texts: Sequence[str], terms: list[str] | None, any_script: bool
) -> tuple[sparse.csr_matrix, list[str]]:
    return _count(texts, terms, ngram_range=(1, 2), **(_ANY_WORDS if any_script else _PLAIN_WORDS))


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
    any_script: bool = False

    @classmethod
    def learn(cls, texts: Sequence[str]) -> tuple["Ngrams", sparse.csr_matrix]:
        """Return the vocabulary of some texts, and their features."""
        counts, terms, spread = [], [], []
        any_script = needs_any_script(texts)
        for matrix, names in (
            _word_counts(texts, None, any_script),
            _character_counts(texts, None),
        ):
            texts_with = np.bincount(matrix.indices, minlength=len(names))
            kept = np.sort(np.argsort(-texts_with, kind="stable")[:_MOST_TERMS])
            counts.append(matrix[:, kept])
            terms.append([names[position] for position in kept])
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
        return sparse.hstack([normalize(matrix, copy=False) for matrix in counts], format="csr")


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
