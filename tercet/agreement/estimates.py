"""A coefficient's value with its interval, or the reason why it has none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tercet.agreement.coded import Codes, Floats, add_up, renumber
from tercet.agreement.coefficients import COEFFICIENTS
from tercet.agreement.coefficients.base import NO_PAIRS, Disagreement, Undefined
from tercet.agreement.coefficients.fleiss import landis_koch
from tercet.agreement.intervals import ratio, ratio_interval
from tercet.agreement.tally import Tally


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval.

    Attributes:
        value: None where the figure is undefined.
        reason: why it is undefined.
        band: for a κ, its Landis-Koch band, such as ``"substantial"``.
    """

    value: float | None
    ci: tuple[float, float] | None = None
    reason: str | None = None
    band: str | None = None

    def __str__(self) -> str:
        if self.value is None or self.ci is None:
            return "undefined"
        return f"{self.value:z.3f} [{self.ci[0]:z.3f}, {self.ci[1]:z.3f}]"

    def banded(self) -> "Estimate":
        return self if self.value is None else replace(self, band=landis_koch(self.value))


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
    if names is None:
        names = [name for name, entry in COEFFICIENTS.items() if tally.votes.kind in entry.kinds]
    if not tally.paired.any():
        return dict.fromkeys(names, Estimate(None, reason=NO_PAIRS))
    sample = Sample.of(tally.items, tally.pattern, tally.weight, groups)
    found = {name: sample.estimate(partial(COEFFICIENTS[name].compute, tally)) for name in names}
    return {name: e.banded() if name.endswith("kappa") else e for name, e in found.items()}
