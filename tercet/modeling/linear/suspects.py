"""Likely label errors: the labels that a model which never saw them finds least likely."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.audit.findings import FOLDS, Numbers, Subject
from tercet.audit.targets import FEWEST_ROWS, Target, skill, targets
from tercet.core.errors import listing
from tercet.modeling.linear.ngrams import Vocabulary
from tercet.modeling.linear.regression import Option, probabilities, regress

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
_CHUNK = 25_000
_STRENGTH = 1.0  # low, so that wrong labels are not learnt by heart
_TOLERANCE = 0.02  # a ranking needs no exact fit
_SUREST_SHARE, _FEWEST_DISAGREEMENTS = 0.2, 5


@dataclass(frozen=True)
class Estimate:
    """How far to trust one question's suspects.

    Attributes:
        balanced_accuracy: the model's, out of fold, to set beside `chance`.
        real: about how many of the `suspects` are wrong labels. Too many, on a hard question.
    """

    question: str
    balanced_accuracy: float
    chance: float
    suspects: int
    real: int


def find_suspects(
    subject: Subject, step: Callable[[str], None]
) -> tuple[pd.DataFrame, list[Estimate]]:
    """Rank the labels that the out-of-fold model disagrees with, where it clearly beats chance.

    It is ``confident`` where it is at least as sure of another label as it is, on average, of
    the rows that have that label. The threshold is that of confident learning.

    Each question's labels are ranked by their probability, and the questions take turns: a
    question with many labels would otherwise fill the top of the list.
    """
    rows, nothing = subject.rows, pd.DataFrame(columns=COLUMNS)
    every = list(targets(subject, rules=False))
    few = [one.name for one in every if (one.labels.value_counts() >= FEWEST_ROWS).sum() < 2]
    if few:
        subject.unchecked.append(
            f"Label errors were not looked for in {listing(few)}: that needs two labels with "
            f"{FEWEST_ROWS} rows each."
        )
    if not (judged := [one for one in every if one.name not in few]):
        return nothing, []
    sample = np.sort(np.random.default_rng(subject.seed).permutation(rows.index)[:_MOST_ROWS])
    vocabulary, features = Vocabulary.learn(rows.loc[sample])
    parts, estimates = [], []
    for target in judged:
        step(f"Looking for errors in {target.name}")
        classes, labels = pd.factorize(target.labels, sort=True)
        known = pd.Series(classes, target.labels.index).reindex(sample, fill_value=-1).to_numpy()
        folds = subject.folds[sample].to_numpy()
        options = [Option(_STRENGTH, rows=(known >= 0) & (folds != k)) for k in range(FOLDS)]
        marks = np.eye(len(labels), dtype=np.int8)[known]
        models = regress(features, marks, options, tolerance=_TOLERANCE)
        shares = np.zeros((len(classes), len(labels)))
        for start in range(0, len(classes), _CHUNK):
            index = target.labels.index[start : start + _CHUNK]
            whole = len(sample) == len(rows)
            held = (
                features[rows.index.get_indexer(index)]
                if whole
                else vocabulary.features(rows.loc[index])
            )
            for fold, weights in enumerate(models):
                at = np.flatnonzero(subject.folds[index] == fold)
                shares[start + at] = probabilities(weights, held[at])
        found = skill(classes, shares.argmax(axis=1))
        if not found.clear:
            subject.unchecked.append(
                f"No label of {target.name} is named as a suspect: the model does not clearly "
                f"beat chance on it (balanced accuracy {found.balanced_accuracy:.2f}, against "
                f"{found.chance:.2f})."
            )
            continue
        parts.append(_ranked(rows, target, classes, labels, shares))
        figures = (found.balanced_accuracy, found.chance, len(parts[-1]), _real(classes, shares))
        estimates.append(Estimate(target.name, *figures))
    if not parts:
        return nothing, []
    together = pd.concat(parts).sort_values(["rank", "probability"], kind="stable")
    return together[COLUMNS].reset_index(drop=True), estimates


def _real(classes: Numbers, shares: NDArray[np.float64]) -> int:
    """Estimate how many of the labels that the model disagrees with are wrong.

    Where the model is surest of a class, a disagreement is taken as the label's fault. If labels
    go wrong whatever the text, the odds of that hold among all the rows that it gets right.
    """
    predicted, total = shares.argmax(axis=1), 0.0
    for guess in np.unique(predicted):
        rows = np.flatnonzero(predicted == guess)
        differs = classes[rows[np.argsort(-shares[rows, guess], kind="stable")]] != guess
        # The surest fifth, and on from there until it holds enough disagreements to count.
        enough = np.searchsorted(differs.cumsum(), _FEWEST_DISAGREEMENTS) + 1
        surest = differs[: max(int(_SUREST_SHARE * len(rows)), int(enough))]
        odds = surest.sum() / max((~surest).sum(), 1)
        total += min(differs.sum(), odds * (~differs).sum())
    return round(total)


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
