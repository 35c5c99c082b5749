"""The form that all coefficients share: 1 − observed disagreement / expected disagreement."""

from dataclasses import dataclass

import numpy as np

from tercet.agreement.coded import Floats, Mask


class Undefined(Exception):
    """The votes give this coefficient no value. The message is the reason."""


NO_PAIRS = "no item has votes from two annotators"
ONE_LABEL = "all the votes that can be compared have one label, so chance alone explains them"
NO_CHOICE = "only one label is known, so there is no chance level; a scheme gives the others"


@dataclass(frozen=True)
class Disagreement:
    """What one item of each pattern adds to two weighted means.

    The observed disagreement is ``sum(observed) / sum(observed_weight)`` over all items, and the
    expected one likewise. Expected disagreement is quadratic in the label shares, so an item's
    part in it is the first-order one (Gwet 2008): the sum is exact, and reweighting the items
    moves it as the shares would. That is all that the intervals need to know.

    Attributes:
        lowest: the smallest value that an interval may reach.
    """

    observed: Floats
    observed_weight: Floats | Mask | float
    expected: Floats | float
    expected_weight: Floats | Mask | float = 1.0
    lowest: float = -1.0

    def columns(self) -> Floats:
        """Return the four parts as a 4 × patterns matrix."""
        columns = np.empty((4, len(self.observed)))
        columns[0], columns[1] = self.observed, self.observed_weight
        columns[2], columns[3] = self.expected, self.expected_weight
        return columns
