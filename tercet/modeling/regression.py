"""Logistic regression of each label against the rest, on sparse features."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from tercet.modeling.corpus import Marks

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
