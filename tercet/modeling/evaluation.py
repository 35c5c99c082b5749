"""Macro-F1 with its bootstrap interval, per class, category and source."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Marks, scored_units

Floats = NDArray[np.float64]

RESAMPLES = 2000
LEAST_GROUPS = 10  # fewer cannot show their own spread, so items are resampled instead
_MOST_CELLS = 20_000_000  # of one block of resampling weights


@dataclass(frozen=True)
class ClassScore:
    """Precision or recall is None where it would divide by zero."""

    precision: float | None
    recall: float | None
    f1: float
    items: int


@dataclass(frozen=True)
class CategoryScore:
    """Macro-F1 is None where the category has only one gold class."""

    macro_f1: float | None
    accuracy: float
    items: int


@dataclass(frozen=True)
class Score:
    """How well one task was predicted on one split.

    Attributes:
        macro_f1: the mean F1 of the classes that occur in the gold or the predicted labels.
        ci: its 95% percentile interval, from resampling groups.
        accuracy: the share of items that are wholly right.
        majority_f1: the macro-F1 of always giving the commonest training label.
        sources: as `categories`, where the items say where they came from.

    Spans are scored word by word: a class's F1 is over the words that have its label, accuracy is
    the share of words that are right, and `majority_f1` is for marking every word.
    """

    macro_f1: float
    ci: tuple[float, float]
    accuracy: float
    majority_f1: float
    items: int
    classes: dict[str, ClassScore]
    categories: dict[str, CategoryScore]
    sources: dict[str, CategoryScore] = field(default_factory=dict)


def tallies(gold: Marks, predicted: Marks) -> Marks:
    """Return each item's share of F1's numerator and denominator, in shape (items, 2, labels)."""
    return np.stack([2 * gold * predicted, gold + predicted], axis=1).astype(np.int8)


def f1_of_totals(totals: Floats) -> Floats:
    """Return macro-F1 for summed `tallies`, over any leading axes."""
    hits, sizes = totals[..., 0, :], totals[..., 1, :]
    each = hits / np.maximum(sizes, 1)
    return np.asarray(each.sum(axis=-1) / np.maximum((sizes > 0).sum(axis=-1), 1))


def macro_f1(gold: Marks, predicted: Marks) -> float:
    return float(f1_of_totals(tallies(gold, predicted).sum(axis=0, dtype=np.float64)))


def resampled_totals(
    counts: Marks, groups: Sequence[str], resamples: int, random: np.random.Generator
) -> Floats:
    """Sum per-item counts over groups drawn with replacement, once for each resample.

    Groups with equal counts are interchangeable, so one multinomial draw over the distinct
    counts is the same bootstrap, at a cost that does not grow with the number of items.
    """
    flat = pd.DataFrame(counts.reshape(len(counts), -1), dtype=np.int32)
    codes, distinct = pd.factorize(pd.Series(groups))
    by_group = flat.groupby(codes).sum() if len(distinct) >= LEAST_GROUPS else flat
    alike = by_group.value_counts(sort=False).sort_index()
    patterns = alike.index.to_frame().to_numpy(dtype=np.float64)
    shares = alike.to_numpy() / len(by_group)
    block = max(1, _MOST_CELLS // len(patterns))
    totals = [
        random.multinomial(len(by_group), shares, size=min(block, resamples - done)) @ patterns
        for done in range(0, resamples, block)
    ]
    return np.concatenate(totals, dtype=np.float64).reshape(resamples, *counts.shape[1:])


def interval(values: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


def commonest(task: Task, gold: Marks) -> Marks:
    """Return the one answer that is right most often, as a row of marks."""
    if task.behaviour.marks_text:  # marking nothing is right most often, and its F1 is always 0
        return np.ones(len(task.labels), dtype=np.int8)
    if task.behaviour.is_set:
        return np.asarray(gold.mean(axis=0) > 0.5, dtype=np.int8)
    return np.asarray(np.arange(len(task.labels)) == gold.sum(axis=0).argmax(), dtype=np.int8)


def score(task: Task, rows: pd.DataFrame, gold: Marks, predicted: Marks, majority: Marks) -> Score:
    """Score predictions for rows that have a ``group``, a ``category`` and any ``source``."""
    random = np.random.default_rng(0)
    draws = resampled_totals(tallies(gold, predicted), rows["group"].tolist(), RESAMPLES, random)

    def by(column: str) -> dict[str, CategoryScore]:
        if column == task.name or column not in rows:
            return {}
        parts = sorted(rows.groupby(column).indices.items())
        return {str(name): _category_score(gold[at], predicted[at]) for name, at in parts if name}

    return Score(
        macro_f1=macro_f1(gold, predicted),
        ci=interval(f1_of_totals(draws)),
        accuracy=_accuracy(gold, predicted),
        majority_f1=macro_f1(gold, np.broadcast_to(majority, gold.shape)),
        items=len(gold),
        classes=_class_scores(task, gold, predicted),
        categories=by("category"),
        sources=by("source"),
    )


def score_answers(task: Task, rows: pd.DataFrame, majority: Marks) -> Score:
    """As `score`, for rows that also have stored answers as ``gold`` and ``predicted``."""
    units, (gold, predicted) = scored_units(task, rows, rows["gold"], rows["predicted"])
    return replace(score(task, units, gold, predicted, majority), items=len(rows))


def _accuracy(gold: Marks, predicted: Marks) -> float:
    return float((gold == predicted).all(axis=1).mean())


def _category_score(gold: Marks, predicted: Marks) -> CategoryScore:
    f1 = None if (gold == gold[0]).all() else macro_f1(gold, predicted)
    return CategoryScore(f1, _accuracy(gold, predicted), len(gold))


def _class_scores(task: Task, gold: Marks, predicted: Marks) -> dict[str, ClassScore]:
    columns = ((gold * predicted).sum(axis=0), gold.sum(axis=0), predicted.sum(axis=0))
    return {
        label: ClassScore(
            precision=hits / said if said else None,
            recall=hits / held if held else None,
            f1=2 * hits / (held + said),
            items=held,
        )
        for label, hits, held, said in zip(task.labels, *(c.tolist() for c in columns), strict=True)
        if held or said
    }
