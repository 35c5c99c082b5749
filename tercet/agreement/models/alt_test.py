"""The Alternative Annotator Test: is a model as close to the other people as a person is?

Each person is left out in turn. On each of their items, d is +1 where their answer is closer to
the remaining votes than the model's, −1 where the model's is closer, and 0 for a tie. The model
wins against them if a one-sided t-test shows that mean(d) < ε, after the Benjamini-Yekutieli
correction over all people. It passes if it wins against half of them.

Calderon, Reichart and Dror (2025), "The Alternative Annotator Test for LLM-as-a-Judge".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tercet.agreement.coded import CodedVotes, Codes, Floats, Tally, add_up
from tercet.agreement.results.models import Contest

EPSILON = 0.1  # the strictest of the authors' three margins
FEWEST_ITEMS_EACH, FEWEST_ITEMS, FEWEST_PEOPLE = 30, 50, 3
PASSING_RATE = 0.5
_FALSE_DISCOVERY_RATE = 0.05
_ROUNDING = 1e-9

Gap = Callable[[Codes, Codes], Floats]


def gap_between(votes: CodedVotes) -> Gap:
    """Return how far apart two labels are.

    For a choice it is 0 or 1, so a sum of gaps ranks answers as the share that match does. On a
    scale it is the squared difference, which ranks them as the RMSE does.
    """
    treatment = votes.treatment
    if treatment.gaps:
        return partial(treatment.gaps, votes.labels)
    level = treatment.cohen_distances if treatment.answers.is_ordered else treatment.distances
    distances = level(votes.labels, np.ones(len(votes.labels)))
    return lambda first, second: distances[first, second]


def lower_tail(mean: Floats, mean_square: Floats, count: Floats, epsilon: float) -> Floats:
    """Return p for mean(d) ≥ ε. Where d never varies, the mean alone decides."""
    from scipy.special import stdtr

    error = np.sqrt(np.maximum(mean_square - mean**2, 0) / (count - 1))
    certain = np.where(mean < epsilon, -np.inf, np.inf)
    t = np.divide(mean - epsilon, error, out=certain, where=error > 0)
    return np.asarray(stdtr(count - 1, t), dtype=float)


def rejected(p: Floats) -> list[bool]:
    """Mark the tests that reject under the procedure of Benjamini and Yekutieli (2001)."""
    ranks, ordered = np.arange(1, len(p) + 1), np.sort(p)
    under = ordered[ordered * len(p) * (1 / ranks).sum() <= ranks * _FALSE_DISCOVERY_RATE]
    return list(map(bool, p <= under.max(initial=-1)))


@dataclass(frozen=True)
class AltTest:
    """The test on some votes, each of whose items has two or more."""

    tally: Tally
    gap: Gap
    epsilon: float

    @cached_property
    def _own_gaps(self) -> Floats:
        return self.tally.to_others(self.gap)[self.tally.vote_cell]

    def contests(self, answers: Codes) -> tuple[Contest, ...]:
        """Set a rival against each person who has enough items. `answers` is by item code."""
        votes, team = self.tally.votes, len(self.tally.votes.annotators)
        to_vote = self.gap(answers[votes.item], votes.label)
        lead = add_up(votes.item, to_vote, len(answers))[votes.item] - to_vote - self._own_gaps
        d = np.sign(lead) * (np.abs(lead) > _ROUNDING)
        items = np.bincount(votes.annotator, minlength=team)
        tested = np.flatnonzero(items >= FEWEST_ITEMS_EACH)
        mean, mean_square, advantage = (
            add_up(votes.annotator, amounts, team)[tested] / items[tested]
            for amounts in (d, d**2, d <= 0)
        )
        p = lower_tail(mean, mean_square, items[tested].astype(float), self.epsilon)
        rows = zip(tested, advantage.tolist(), p.tolist(), rejected(p), strict=True)
        found = [Contest(str(votes.annotators[who]), int(items[who]), *rest) for who, *rest in rows]
        return tuple(sorted(found, key=lambda one: one.annotator))


def winning_rate(contests: tuple[Contest, ...]) -> float:
    return sum(one.won for one in contests) / len(contests)


def advantage(contests: tuple[Contest, ...]) -> float:
    return sum(one.advantage for one in contests) / len(contests)
