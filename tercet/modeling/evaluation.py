"""Macro-F1 with its bootstrap interval, per class, category and source."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Floats as Floats
from tercet.modeling.corpus import Marks, scored_units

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
class VoteScore:
    """What a cross-entropy and a Manhattan distance are read against.

    Attributes:
        items: those that have votes, tied ones included.
        ci: the cross-entropy's 95% interval, from resampling groups.
        floor: the votes' own entropy, under which no cross-entropy can go. The distance's is 0.
        prior_cross_entropy, prior_manhattan: of always giving the mean shares of train.
    """

    items: int
    ci: tuple[float, float]
    floor: float
    prior_cross_entropy: float
    prior_manhattan: float


@dataclass(frozen=True)
class HumanReference:
    """The macro-F1 of one person, and of the model, against the majority of the other people.

    Attributes:
        difference_ci: the 95% interval of the model's less the person's.
        votes: the first-pass votes on whose item the others have a majority. Both are scored once
            for each.
    """

    person_f1: float
    model_f1: float
    difference_ci: tuple[float, float]
    votes: int
    items: int


@dataclass(frozen=True)
class CohortScore:
    """Scores against one cohort's votes. Macro-F1 is for its majorities, if they vary."""

    annotators: int
    items: int
    macro_f1: float | None
    cross_entropy: float
    floor: float
    manhattan: float


@dataclass(frozen=True)
class Members:
    """The macro-F1 of an ensemble's members, each alone, and where there are votes their loss."""

    mean: float
    sd: float
    by_seed: list[float]
    cross_entropy: float | None = None
    cross_entropy_sd: float | None = None


@dataclass(frozen=True)
class Score:
    """How well one task was predicted on one split.

    Attributes:
        macro_f1: the mean F1 of the classes that occur in the gold or the predicted labels.
        ci: its 95% percentile interval, from resampling groups.
        accuracy: the share of items that are wholly right.
        majority_f1: the macro-F1 of always giving the commonest training label.
        cross_entropy, manhattan: between the probabilities and the shares of the votes. These and
            `votes` are None where the items have no votes.
        cohorts: by attribute and value, where the release has attributes.
        members: for an ensemble.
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
    cross_entropy: float | None = None
    manhattan: float | None = None
    votes: VoteScore | None = None
    human: HumanReference | None = None
    cohorts: dict[str, dict[str, CohortScore]] | None = None
    members: Members | None = None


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
