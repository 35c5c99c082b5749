"""What every aggregator is given, and the plainest of them: the majority vote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tercet.agreement.coded import Codes, Floats


@dataclass(frozen=True)
class Ballots:
    """The arrays hold one entry per vote. Every item, annotator and label has a vote."""

    item: Codes
    annotator: Codes
    label: Codes
    items: int
    annotators: int
    labels: int

    @cached_property
    def counts(self) -> Floats:
        """Labels × items: the votes that each label received."""
        counts = np.bincount(self.label * self.items + self.item, None, self.labels * self.items)
        return counts.reshape(self.labels, self.items).astype(float)


def majority(ballots: Ballots) -> Floats:
    shares: Floats = ballots.counts / ballots.counts.sum(axis=0)
    return shares
