"""Scores against the votes themselves: their shares, each cohort's, and one person's in turn."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, Floats, Marks, to_marks
from tercet.modeling.evaluation import (
    LEAST_GROUPS,
    RESAMPLES,
    CohortScore,
    HumanReference,
    Score,
    VoteScore,
    f1_of_totals,
    interval,
    macro_f1,
    resampled_totals,
    tallies,
)
from tercet.modeling.interface import Answer

_LEAST_PROBABILITY = 1e-12  # as in the LeWiDi shared task's scorer


def distributions(task: Task, shares: Floats) -> Floats:
    """Reshape to (items, parts, classes). Each label of a multiple choice is a no/yes part."""
    return np.stack([1 - shares, shares], axis=-1) if task.behaviour.is_set else shares[:, None]


def logarithms(probabilities: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(probabilities, _LEAST_PROBABILITY)))


def cross_entropies(task: Task, shares: Floats, probabilities: Floats) -> Floats:
    """Return −Σ t ln p for each item, where t is the votes' shares."""
    terms = distributions(task, shares) * logarithms(distributions(task, probabilities))
    return np.asarray(0 - terms.sum(axis=-1).mean(axis=-1))


def manhattan(task: Task, shares: Floats, probabilities: Floats) -> float:
    """Return the mean of Σ |p − t|."""
    gaps = distributions(task, shares) - distributions(task, probabilities)
    return float(np.abs(gaps).sum(axis=-1).mean())


def prior_of(train: Corpus, name: str) -> Floats:
    """Return the mean shares of these rows: the best answer that looks at no text."""
    rows, shares = train.targets(name, "soft")
    return np.asarray(shares[rows].mean(axis=0))


def with_vote_scores(score: Score, part: Corpus, name: str, answer: Answer, prior: Floats) -> Score:
    """Add the scores against the votes on the part's rows, for each of which `answer` has a row."""
    if not (voted := part.voted(name)).any():
        return score
    task, rows = part.tasks[name], part.rows[voted]
    shares, said = part.shares[name][voted], answer.probabilities[voted]
    losses = cross_entropies(task, shares, said)
    beside = VoteScore(
        items=len(rows),
        ci=_mean_interval(losses, rows["group"]),
        floor=float(cross_entropies(task, shares, shares).mean()),
        prior_cross_entropy=float(cross_entropies(task, shares, prior[None]).mean()),
        prior_manhattan=manhattan(task, shares, prior[None]),
    )
    distance = manhattan(task, shares, said)
    score = replace(score, cross_entropy=float(losses.mean()), manhattan=distance, votes=beside)
    if name not in part.votes:
        return score
    given, attributes = part.votes[name].given, part.votes[name].attributes
    given = given[given["item"].isin(rows["id"])]
    given = given.assign(row=pd.Index(rows["id"]).get_indexer(given["item"]))
    own = Answer(said, answer.marks[voted])
    human = human_reference(task, given[given["first_pass"]], own.marks, rows["group"])
    cohorts = None if attributes is None else _cohort_scores(task, given, attributes, own)
    return replace(score, human=human, cohorts=cohorts or None)


def _mean_interval(values: Floats, groups: "pd.Series[str]") -> tuple[float, float]:
    codes, distinct = pd.factorize(groups)
    codes = codes if len(distinct) >= LEAST_GROUPS else np.arange(len(values))
    sums, sizes = np.bincount(codes, values), np.bincount(codes)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    return interval(np.array([sums[draw].sum() / sizes[draw].sum() for draw in draws]))


def _totals(marks: Marks, rows: NDArray[np.intp], size: int) -> tuple[Floats, Floats]:
    """Return each row's number of votes for each label, and in a column its number of votes."""
    counts = np.stack([np.bincount(rows, label, size) for label in marks.T], axis=1)
    return counts.astype(float), np.bincount(rows, minlength=size)[:, None].astype(float)


def _majority(task: Task, counts: Floats, votes: Floats) -> tuple[Marks, NDArray[np.bool_]]:
    """Return the answer that these votes give, and where they give one: not in a tie."""
    if task.behaviour.is_set:
        return (2 * counts > votes).astype(np.int8), (2 * counts != votes).all(axis=1)
    top = counts == counts.max(axis=1, keepdims=True)
    return top.astype(np.int8), top.sum(axis=1) == 1


def human_reference(
    task: Task, given: pd.DataFrame, predicted: Marks, groups: "pd.Series[str]"
) -> HumanReference | None:
    """Score each vote, and the model's label for its item, against the other votes' majority.

    Args:
        given: each vote's ``label``, and its item's ``row`` in `predicted` and `groups`.
    """
    marks, rows = to_marks(task, given["label"]), given["row"].to_numpy()
    counts, votes = _totals(marks, rows, len(predicted))
    others, decided = _majority(task, counts[rows] - marks, votes[rows] - 1)
    if not decided.any() or (others[decided] == others[decided][0]).all():
        return None
    others, marks, rows = others[decided], marks[decided], rows[decided]
    both = np.stack([tallies(others, marks), tallies(others, predicted[rows])], axis=1)
    # Summed by item first: its votes are no independent draws, however few the groups are.
    by_item = pd.DataFrame(both.reshape(len(both), -1), dtype=np.int32).groupby(rows).sum()
    totals = by_item.to_numpy().reshape(-1, *both.shape[1:])
    named = groups.to_numpy()[by_item.index].tolist()
    draws = f1_of_totals(resampled_totals(totals, named, RESAMPLES, np.random.default_rng(0)))
    return HumanReference(
        person_f1=macro_f1(others, marks),
        model_f1=macro_f1(others, predicted[rows]),
        difference_ci=interval(draws[:, 1] - draws[:, 0]),
        votes=len(rows),
        items=len(by_item),
    )


def _cohort_scores(
    task: Task, given: pd.DataFrame, attributes: pd.DataFrame, answer: Answer
) -> dict[str, dict[str, CohortScore]]:
    found: dict[str, dict[str, CohortScore]] = {}
    for (attribute, value), people in attributes.groupby(["attribute", "value"]):
        if (own := given[given["annotator"].isin(people["annotator"])]).empty:
            continue
        rows, places = np.unique(own["row"], return_inverse=True)
        counts, votes = _totals(to_marks(task, own["label"]), places, len(rows))
        shares, said = counts / votes, answer.probabilities[rows]
        majority, decided = _majority(task, counts, votes)
        majority, predicted = majority[decided], answer.marks[rows][decided]
        varies = decided.any() and (majority != majority[0]).any()
        found.setdefault(attribute, {})[value] = CohortScore(
            annotators=own["annotator"].nunique(),
            items=len(rows),
            macro_f1=macro_f1(majority, predicted) if varies else None,
            cross_entropy=float(cross_entropies(task, shares, said).mean()),
            floor=float(cross_entropies(task, shares, shares).mean()),
            manhattan=manhattan(task, shares, said),
        )
    return found
