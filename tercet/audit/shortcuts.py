"""How well the source, the length or one word predicts a label, out of fold."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tercet.audit.findings import FOLDS, Example, Finding, Mask, Numbers, Subject
from tercet.audit.targets import FEWEST_ROWS, Target, skill, targets
from tercet.core.errors import listing
from tercet.core.text import words_of

_LENGTH_BINS = 10

# From the rows to learn from and their classes, to each row's value and the values' names.
Feature = Callable[[Numbers, Numbers], tuple[Numbers, list[str]]]


def shortcuts(subject: Subject) -> Iterator[Finding]:
    rows = subject.rows
    features: dict[str, tuple[str, Feature]] = {}
    if "source" in rows and rows["source"].nunique() > 1:
        codes, sources = pd.factorize(rows["source"], sort=True)
        features["source"] = ("the source", lambda *_: (codes, list(sources)))
    features["length"] = ("the length", _by_length(rows["text"]))
    features["word"] = ("a single word", _by_word(rows["text"]))
    common = []
    for target in targets(subject):
        kept = _common_labels(target)
        common += [kept] if kept.labels.nunique() > 1 else []
        if rare := sorted(set(target.labels.unique()) - set(kept.labels.unique())):
            subject.unchecked.append(
                f"Shortcuts were not checked for {listing(rare)} of {target.name}: a label needs "
                f"{FEWEST_ROWS} rows."
            )
    if not common:
        return
    for name, (words, feature) in features.items():
        figures = [_figures(subject, target, feature) for target in common]
        strong = sum(one["shortcut"] for one in figures)
        yield Finding(f"{name}_shortcut", strong, f"questions that {words} gives away", figures)


def _common_labels(target: Target) -> Target:
    sizes = target.labels.value_counts()
    return Target(target.name, target.labels[target.labels.isin(sizes.index[sizes >= FEWEST_ROWS])])


def _by_length(texts: pd.Series) -> Feature:
    lengths = texts.str.len().to_numpy()
    steps = np.arange(1, _LENGTH_BINS) / _LENGTH_BINS
    edges = (
        np.unique(np.quantile(lengths, steps, method="lower")) if len(lengths) else np.array([0])
    )
    names = [f"up to {edge:,} characters" for edge in edges] + [f"over {edges[-1]:,} characters"]
    return lambda *_: (np.searchsorted(edges, lengths), names)


def _by_word(texts: pd.Series) -> Feature:
    held = [set(words_of(text)) for text in texts.tolist()]
    # One more word, which no text holds, keeps the vocabulary from ever being empty.
    columns, words = pd.factorize(pd.Series([*chain.from_iterable(held), "a"]), sort=True)
    starts = np.cumsum([0, *map(len, held)])
    cells = np.ones(starts[-1], dtype=np.float32), columns[:-1], starts
    holds = sparse.csr_matrix(cells, (len(held), len(words)))

    def best_word(rows: Numbers, classes: Numbers) -> tuple[Numbers, list[str]]:
        # Each class weighs the same, so the gain is the widest gap between two classes' shares.
        weights = 1 / np.bincount(classes)[classes]
        by_class = sparse.csr_matrix((weights, (classes, rows)), (classes.max() + 1, len(texts)))
        shares = (by_class @ holds).toarray()
        best = int(np.ptp(shares, axis=0).argmax())
        has = holds[:, best].toarray().ravel().astype(np.intp)
        return has, [f"without “{words[best]}”", f"with “{words[best]}”"]

    return best_word


def _counts(values: Numbers, classes: Numbers, shape: tuple[int, int]) -> NDArray[np.int64]:
    return np.bincount(values * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)


def _figures(subject: Subject, target: Target, feature: Feature) -> Example:
    classes, labels = pd.factorize(target.labels, sort=True)
    rows, size = subject.rows.index.get_indexer(target.labels.index), len(labels)

    def fit(known: Mask) -> tuple[Numbers, list[str], NDArray[np.int64], Numbers]:
        values, names = feature(rows[known], classes[known])
        table = _counts(values[rows][known], classes[known], (len(names), size))
        return values[rows], names, table, (table / table.sum(axis=0).clip(min=1)).argmax(axis=1)

    folds, predicted = subject.folds.to_numpy()[rows], np.zeros_like(classes)
    for fold in range(FOLDS):
        if (folds != fold).any():
            values, _, _, answers = fit(folds != fold)
            predicted[folds == fold] = answers[values[folds == fold]]
    confusion = _counts(classes, predicted, (size, size))
    hits, held = confusion.diagonal(), confusion.sum(axis=1)
    found = skill(classes, predicted)
    _, names, table, answers = fit(np.ones(len(rows), dtype=bool))
    return {
        "question": target.name,
        "balanced_accuracy": found.balanced_accuracy,
        "chance": found.chance,
        "macro_f1": float((2 * hits / (held + confusion.sum(axis=0))).mean()),
        "shortcut": found.clear,
        "rule": [
            {"when": name, "label": labels[answer], "rows": int(n.sum()), "right": int(n[answer])}
            for name, n, answer in zip(names, table, answers, strict=True)
            if n.any()
        ],
    }
