"""Gwet's AC1 (2008), whose chance level falls as one label comes to dominate."""

from tercet.agreement.coefficients.base import NO_CHOICE, Disagreement, Undefined
from tercet.agreement.coefficients.fleiss import chance_disagreement
from tercet.agreement.tally import Tally


def gwet_ac1(tally: Tally) -> Disagreement:
    if tally.label_count < 2:
        raise Undefined(NO_CHOICE)
    expected = tally.paired - chance_disagreement(tally) / (tally.label_count - 1)
    return Disagreement(tally.split, tally.paired, expected, tally.paired)
