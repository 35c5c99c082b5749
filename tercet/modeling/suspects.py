"""Likely label errors: the labels that a model which never saw them finds least likely."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.audit.findings import FOLDS, Numbers, Subject
from tercet.audit.targets import Target, targets
from tercet.core.errors import listing
from tercet.modeling.ngrams import Ngrams
from tercet.modeling.regression import probabilities, regress

COLUMNS = [
    "id",
    "text",
    "question",
    "label",
    "suggested",
    "probability",
    "confident",
    "split",
    "file",
    "row",
]

_MOST_ROWS = 50_000  # to learn from; every row is judged
_FEWEST_ROWS = 50
_CHUNK = 25_000
_STRENGTH = 1.0  # low, so that wrong labels are not learnt by heart


def find_suspects(subject: Subject, step: Callable[[str], None]) -> pd.DataFrame | None:
    """Rank the labels that the out-of-fold model disagrees with.

    It is ``confident`` where it is at least as sure of another label as it is, on average, of
    the rows that have that label. The threshold is that of confident learning.

    Each question's labels are ranked by their probability, and the questions take turns: a
    question with many labels would otherwise fill the top of the list. Returns None where no
    question has enough rows.
    """
    rows = subject.rows
    every = list(targets(subject, rules=False))
    judged = [one for one in every if len(one.labels) >= _FEWEST_ROWS]
    if few := [one.name for one in every if len(one.labels) < _FEWEST_ROWS]:
        subject.unchecked.append(
            f"Label errors were not looked for in {listing(few)}: that needs {_FEWEST_ROWS} rows."
        )
    if not judged:
        return None
    sample = np.sort(np.random.default_rng(subject.seed).permutation(rows.index)[:_MOST_ROWS])
    ngrams, features = Ngrams.learn(rows["text"][sample].tolist())
    parts = []
    for target in judged:
        step(f"Looking for errors in {target.name}")
        classes, labels = pd.factorize(target.labels, sort=True)
        known = pd.Series(classes, target.labels.index).reindex(sample, fill_value=-1).to_numpy()
        learnable = {
            k: (known >= 0) & (subject.folds[sample] != k).to_numpy() for k in range(FOLDS)
        }
        marks = np.eye(len(labels), dtype=np.int8)[known]
        models = {k: regress(features[at], marks[at], _STRENGTH) for k, at in learnable.items()}
        shares = np.zeros((len(classes), len(labels)))
        for start in range(0, len(classes), _CHUNK):
            index = target.labels.index[start : start + _CHUNK]
            whole = len(sample) == len(rows)
            held = (
                features[rows.index.get_indexer(index)]
                if whole
                else ngrams.features(rows["text"][index].tolist())
            )
            for fold, weights in models.items():
                at = np.flatnonzero(subject.folds[index] == fold)
                shares[start + at] = probabilities(weights, held[at])
        parts.append(_ranked(rows, target, classes, labels, shares))
    together = pd.concat(parts).sort_values(["rank", "probability"], kind="stable")
    return together[COLUMNS].reset_index(drop=True)


def _ranked(
    rows: pd.DataFrame,
    target: Target,
    classes: Numbers,
    labels: pd.Index,
    shares: NDArray[np.float64],
) -> pd.DataFrame:
    own = shares[np.arange(len(classes)), classes]
    table = rows.loc[target.labels.index].assign(
        question=target.name,
        label=target.labels,
        suggested=labels[shares.argmax(axis=1)],
        probability=own.round(6),
    )
    usual = np.bincount(classes, own) / np.bincount(classes)
    table["confident"] = shares.max(axis=1) >= usual[shares.argmax(axis=1)]
    table = table[own < shares.max(axis=1)].sort_values("probability", kind="stable")
    return table.assign(rank=np.arange(len(table)))
