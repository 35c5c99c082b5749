"""A coefficient's value with its 95% interval, or the reason why it has none.

The intervals are approximate bootstrap confidence (ABC) intervals: the BCa bootstrap, with the
resampling done by calculus and not by random draws. So they need no seed, cost one pass over the
items, and are the same whatever the order of the rows or the names of the labels. The units that
are resampled are groups of items, or else items.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from tercet.agreement.coded import Codes, Floats, Tally, add_up, renumber
from tercet.agreement.coefficients import COEFFICIENTS, NO_PAIRS, Disagreement, Undefined
from tercet.core.estimates import Estimate

Number = TypeVar("Number", float, Floats)

_TAIL = 0.025
_Z = NormalDist().inv_cdf(1 - _TAIL)
_NO_SPREAD = 1e-9
_FEW = 30


def ratio(totals: Floats) -> float:
    """Return observed over expected disagreement, from the four sums of a `Disagreement`."""
    return float(totals[0] * totals[3] / (totals[1] * totals[2]))


def _slopes(totals: Floats) -> tuple[Floats, Floats]:
    """Return the gradient and the Hessian of `ratio`."""
    relative = np.array([0, -1 / totals[1], -1 / totals[2], 1 / totals[3]])
    first = np.array([totals[3] / (totals[1] * totals[2]), 0, 0, 0])
    hessian = np.outer(relative, relative) - np.diag(relative**2 * [0, -1, -1, 1])
    cross = np.outer(first, relative)
    return first + ratio(totals) * relative, cross + cross.T + ratio(totals) * hessian


def influence(units: Floats, count: Floats) -> Floats:
    """Return how far one more copy of each unit would move the ratio."""
    moved: Floats = _slopes(units @ count)[0] @ units
    return moved


def _quantile(units: float) -> float:
    """Widen the normal quantile for a small sample, as Student's t does.

    t ≈ z + (z³ + z) / 4f + (5z⁵ + 16z³ + 3z) / 96f² for f = n − 1 (Abramowitz and Stegun 1964,
    26.7.5), times √(n / f) because the standard error is that of the plug-in variance.
    """
    freedom = units - 1
    first, second = (_Z**3 + _Z) / 4, (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96
    return (_Z + first / freedom + second / freedom**2) * math.sqrt(units / freedom)


def _unseen_share(totals: Floats, units: float) -> tuple[float, float]:
    """Bound a ratio that resampling cannot move, as when all the votes agree.

    Up to the exact binomial limit for no event in so many trials, the population may hold units
    unlike any that were seen, with no disagreement or with nothing else. For n units that
    share is 1 − 0.025^(1/n) (Clopper and Pearson 1934).
    """
    unseen = 1 - _TAIL ** (1 / units)
    low = ratio(totals) * (1 - unseen)
    return low, low + unseen * float(totals[3] / totals[2])


def ratio_interval(units: Floats, count: Floats) -> tuple[float, float]:
    """Return the ABC interval of `ratio`. An end that the sample cannot fix is 0 or infinite.

    With u_i the influence of unit i, the standard error is s = √Σ u_i², and the acceleration is
    a = Σ u_i³ / 6s³. Each end is the ratio after the totals have moved by w / (1 − a w)² standard
    errors in the direction that changes it most, where w = z0 ± 1.96 and z0 corrects for bias.
    DiCiccio and Efron (1992), "More accurate confidence intervals in exponential families".

    Args:
        units: 4 × distinct units, the parts of a `Disagreement` summed within each unit.
        count: how often each of them occurs.
    """
    totals = units @ count
    compared = float(count @ (units[1] > 0))
    if compared < 2:
        return 0.0, math.inf
    gradient, hessian = _slopes(totals)
    moved = gradient @ units
    error = math.sqrt(count @ moved**2)
    if error < _NO_SPREAD:
        return _unseen_share(totals, compared)
    covariance = (units * count) @ units.T - np.outer(totals, totals) / count.sum()
    direction = covariance @ gradient / error
    acceleration = float(count @ (moved * moved * moved)) / (6 * error**3)
    curvature = (np.sum(hessian * covariance) - direction @ hessian @ direction) / (2 * error)
    centre = acceleration - float(np.clip(curvature, -1, 1))

    def end(sign: int, limit: float) -> float:
        reach = centre + sign * _quantile(compared)
        # In a tiny sample the stretch would turn back on itself.
        stretch = (1 - min(max(acceleration * reach, -1), 0.5)) ** 2
        tilted = totals + direction * reach / stretch
        return ratio(tilted) if (tilted[1:] > 0).all() else limit

    low, high = end(-1, 0.0), end(1, math.inf)
    if compared < _FEW:
        # Neither skew nor spread can be judged from so few units, so the widest bounds are taken.
        value, margin = ratio(totals), _quantile(compared) * error
        least, most = _unseen_share(totals, compared)
        return min(low, value - margin, least), max(high, value + margin, most)
    return low, high


def critical(tests: int) -> float:
    """Return how many standard errors stand out from chance among so many tests.

    For m tests it is the normal quantile at 1 − 0.025 / m: Bonferroni's bound, as in Dunn (1961),
    "Multiple comparisons among means".
    """
    return NormalDist().inv_cdf(1 - _TAIL / tests)


def wilson(hits: Floats, trials: Floats) -> tuple[Floats, Floats, Floats]:
    """Return shares with the two ends of their intervals; NaN where there is no trial.

    For x hits in n trials the ends are (x + z²/2 ± z √(x (1 − x/n) + z²/4)) / (n + z²), so 8 of 10
    gives 0.49 to 0.94. Wilson (1927), "Probable inference, the law of succession, and statistical
    inference".
    """
    trials = np.where(trials > 0, trials, np.nan)
    share = hits / trials
    centre = (hits + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * np.sqrt(hits * (1 - share) + _Z**2 / 4) / (trials + _Z**2)
    return share, np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def difference(
    before: tuple[Number, Number, Number],
    after: tuple[Number, Number, Number],
    correlation: float = 0.0,
) -> tuple[Number, Number, Number]:
    """Subtract two figures, each as (value, low, high), keeping their skew.

    Each margin is √(m² + n² − 2 r m n), where m and n are the two figures' margins that push the
    difference that way, and r is their correlation. Zou (2007), "Toward using confidence intervals
    to compare correlations".
    """

    def margin(one: Number, other: Number) -> Number:
        combined: Number = abs(one**2 + other**2 - 2 * correlation * one * other) ** 0.5
        return combined

    change = after[0] - before[0]
    below = margin(after[0] - after[1], before[2] - before[0])
    above = margin(after[2] - after[0], before[0] - before[1])
    return change, change - below, change + above


def rounded(value: float, low: float, high: float) -> Estimate:
    """Round away the last bits, which depend on the order of the sums."""
    value = round(value, 12) + 0.0
    return Estimate(value, (min(round(low, 8) + 0.0, value), max(round(high, 8) + 0.0, value)))


@dataclass(frozen=True)
class Sample:
    """Items as the intervals resample them: in their groups, or else one by one.

    Attributes:
        pattern: the pattern of each item.
        weight: how many items show each pattern.
        group: each item's group, numbered from 0 with no gaps.
    """

    pattern: Codes
    weight: Floats
    group: Codes | None

    @classmethod
    def of(cls, items: Codes, pattern: Codes, weight: Floats, groups: Codes | None) -> "Sample":
        """`groups` holds the group of every item code, each below the number of codes."""
        if groups is None:
            return cls(pattern, weight, None)
        present, group = renumber(groups[items], len(groups))
        return cls(pattern, weight, group if len(present) < len(items) else None)

    def units(self, columns: Floats) -> tuple[Floats, Floats]:
        if self.group is None:
            return columns, self.weight
        sums = np.array([add_up(self.group, column[self.pattern], 0) for column in columns])
        return sums, np.ones(sums.shape[1])

    def estimate(self, compute: Callable[[], Disagreement]) -> Estimate:
        try:
            disagreement = compute()
        except Undefined as reason:
            return Estimate(None, reason=str(reason))
        columns = disagreement.columns()
        least, most = ratio_interval(*self.units(columns))
        value = 1 - ratio(columns @ self.weight)
        return rounded(value, max(1 - most, disagreement.lowest), min(1 - least, 1.0))


def estimate_coefficients(
    tally: Tally, groups: Codes | None, names: Iterable[str] | None = None
) -> dict[str, Estimate]:
    """Estimate the named coefficients, or all that suit the kind of question."""
    treatment, labels = tally.votes.treatment, len(tally.votes.choices)
    if names is None:
        names = [one for one in treatment.coefficients if labels >= COEFFICIENTS[one].fewest_labels]
    if not tally.paired.any():
        return dict.fromkeys(names, Estimate(None, reason=NO_PAIRS))
    sample = Sample.of(tally.items, tally.pattern, tally.weight, groups)
    entries = {name: COEFFICIENTS[treatment.computed_by.get(name, name)] for name in names}
    found = {name: sample.estimate(partial(one.compute, tally)) for name, one in entries.items()}
    return {name: e.banded() if name.endswith("kappa") else e for name, e in found.items()}
