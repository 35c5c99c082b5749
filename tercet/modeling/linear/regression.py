"""Logistic regression of each label against the rest, for many labels, folds or strengths at once.

Reading a large sparse matrix takes most of the time, and here one reading serves them all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from tercet.modeling.corpus import Floats, Marks
from tercet.modeling.linear.ngrams import squared

Weights = NDArray[np.float32]  # (terms + 1, labels); the last row is the intercept
Columns = NDArray[np.float32]  # a column for each of the regressions that are solved together

TOLERANCE = 1e-4  # probabilities are then about 0.001 from those of the exact solution

_CERTAIN = 30.0  # the logit of a label that always holds
_AT_ONCE = 32  # regressions; each takes a few arrays as long as the vocabulary
_MOST_STEPS = 200
_BEND = 0.05  # a guess at the mean of p(1 - p), which only sets how fast the solver gets there
_TINY = 1e-20  # for a regression that is solved exactly while others go on


class Option(NamedTuple):
    """One model to fit.

    Attributes:
        strength: C, by which the data outweighs the penalty of half the weights' squares.
        balance: a label and its absence weigh the same in all.
        rows: marks the rows to learn from, if not all.
    """

    strength: float
    balance: bool = False
    rows: NDArray[np.bool_] | None = None


def regress(
    features: sparse.csr_matrix,
    targets: Marks | Floats,
    options: Sequence[Option],
    *,
    multiple: bool = False,
    tolerance: float = TOLERANCE,
) -> list[Weights]:
    """Fit each option to marks, or to shares of votes, of the shape (rows, labels).

    With `multiple`, any number of labels can hold. The search ends when two steps together lower
    every loss by less than the share `tolerance` of it.
    """
    shape = (len(options), features.shape[1] + 1, targets.shape[1])
    weights, binary = np.zeros(shape, dtype=np.float32), not multiple and shape[2] == 2
    todo = []
    for model, option in zip(weights, options, strict=True):
        for label in range(binary, shape[2]):
            yes, no = _pulls(targets[:, label], option)
            if yes.any() and no.any():
                todo.append((model[:, label], yes, no))
            else:
                model[-1, label] = _CERTAIN if yes.any() else -_CERTAIN
    # Terms that none of these rows has keep their weight of 0. The intercept is one more term.
    used = np.append(np.bincount(features.indices, minlength=features.shape[1]) > 0, True)
    ones = sparse.csr_matrix(np.ones((features.shape[0], 1), dtype=np.float32))
    terms = sparse.hstack([features if used.all() else features[:, used[:-1]], ones], format="csr")
    for start in range(0, len(todo), _AT_ONCE):
        columns, yeses, noes = zip(*todo[start : start + _AT_ONCE], strict=True)
        solved = _solve(terms, np.stack(yeses, axis=1), np.stack(noes, axis=1), tolerance)
        for column, values in zip(columns, solved.T, strict=True):
            column[used] = values
    if binary:
        weights[..., 0] = -weights[..., 1]
    return list(weights)


def _pulls(shares: Marks | Floats, option: Option) -> Columns:
    """Return how much each row counts as a yes, and as a no."""
    pulls: Floats = np.array([shares, 1 - shares], dtype=float)
    if option.rows is not None:
        pulls[:, ~option.rows] = 0
    if option.balance and (sums := pulls.sum(axis=1, keepdims=True)).all():
        pulls *= sums.mean() / sums
    return np.asarray(option.strength * pulls, dtype=np.float32)


def _dot(one: Columns, other: Columns) -> Columns:
    return np.asarray(np.einsum("ij,ij->j", one, other))


def _solve(terms: sparse.csr_matrix, yes: Columns, no: Columns, tolerance: float) -> Columns:
    """Minimise each column's loss by preconditioned conjugate gradients (Polak and Ribière)."""
    both = yes + no
    ones = np.ones((len(yes), 1), dtype=np.float32)
    mass, means = squared(terms).T @ ones, terms.T @ ones / len(ones)
    means[-1] = 0
    scale = 1 / (1 + mass * _BEND * both.mean(axis=0))
    weights, direction, earlier = np.zeros((3, *scale.shape), dtype=np.float32)
    logits, size_before = np.zeros_like(yes), np.ones_like(yes[0])
    losses = [np.log(2) * both.sum(axis=0)]
    for _ in range(_MOST_STEPS):
        gradient = terms.T @ (both * special.expit(logits) - yes)
        gradient += weights
        overlap = _dot(gradient, earlier)
        # As if the terms were centred. What all texts share would otherwise slow every step.
        np.subtract(gradient, np.multiply(means, gradient[-1], out=earlier), out=earlier)
        earlier *= scale
        earlier[-1] -= means[:, 0] @ earlier
        size = _dot(gradient, earlier)
        direction *= np.maximum(size - overlap, 0) / size_before
        direction -= earlier
        moved = terms @ direction
        step = _step(logits, moved, yes, both, _dot(direction, weights), _dot(direction, direction))
        weights += np.multiply(direction, step, out=gradient)
        logits, size_before = logits + step * moved, size + _TINY
        misfit = both * np.logaddexp(0, logits) - yes * logits
        losses.append(misfit.sum(axis=0, dtype=float) + _dot(weights, weights) / 2)
        if (losses[-3:][0] - losses[-1] < tolerance * losses[-1]).all():
            break
    return np.asarray(weights)


def _step(
    logits: Columns, moved: Columns, yes: Columns, both: Columns, along: Columns, length: Columns
) -> Columns:
    """Find how far to go in a direction by Newton's method, bisecting where it would overshoot.

    Args:
        moved: what a whole step adds to the logits.
        along, length: the direction's dot products with the weights and with itself.
    """
    step, low, high = np.zeros_like(along), np.zeros_like(along), np.full_like(along, np.inf)
    for _ in range(4):
        shares = special.expit(logits + step * moved)
        slope = _dot(both * shares - yes, moved) + along + step * length
        bend = _dot(both * shares * (1 - shares), moved * moved) + length + _TINY
        low, high = np.where(slope <= 0, step, low), np.where(slope > 0, step, high)
        step -= slope / bend
        np.copyto(step, (low + high) / 2, where=(step < low) | (high < step))
    return step


def probabilities(
    weights: Weights, features: sparse.csr_matrix, *, multiple: bool = False
) -> Floats:
    shares: Floats = special.expit(features @ weights[:-1] + weights[-1], dtype=float)
    return shares if multiple else shares / shares.sum(axis=1, keepdims=True)
