"""Observed agreement: the share of an item's pairs of votes that match, averaged over items."""

from tercet.agreement.coefficients.base import Disagreement
from tercet.agreement.tally import Tally


def percent_agreement(tally: Tally) -> Disagreement:
    return Disagreement(tally.split, tally.paired, expected=1.0, lowest=0.0)
