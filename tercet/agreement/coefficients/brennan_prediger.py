"""Brennan and Prediger's coefficient (1981), for which chance is a uniform guess."""

from tercet.agreement.coefficients.base import NO_CHOICE, Disagreement, Undefined
from tercet.agreement.tally import Tally


def brennan_prediger(tally: Tally) -> Disagreement:
    if tally.label_count < 2:
        raise Undefined(NO_CHOICE)
    return Disagreement(tally.split, tally.paired, expected=1 - 1 / tally.label_count)
