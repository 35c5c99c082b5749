"""Fleiss' κ (1971), in Gwet's generalisation to unequal numbers of votes."""

import numpy as np

from tercet.agreement.coded import Floats
from tercet.agreement.coefficients.base import ONE_LABEL, Disagreement, Undefined
from tercet.agreement.tally import Tally

_LANDIS_KOCH = ((0.2, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.8, "substantial"))


def chance_disagreement(tally: Tally) -> Floats:
    """Each pattern's part in 1 − Σ share², with the shares averaged over items."""
    within = tally.cell_count / tally.size[tally.cell_pattern]
    shares = tally.per_label(within) / tally.weight.sum()
    matching = tally.per_pattern(within * shares[tally.cell_label])
    return 1 - 2 * matching + float(shares @ shares)


def fleiss_kappa(tally: Tally) -> Disagreement:
    if np.count_nonzero(tally.paired_votes) < 2:
        raise Undefined(ONE_LABEL)
    return Disagreement(tally.split, tally.paired, chance_disagreement(tally))


def landis_koch(kappa: float) -> str:
    """Name the band of Landis and Koch (1977) in which a κ lies."""
    if kappa < 0:
        return "poor"
    return next((band for top, band in _LANDIS_KOCH if kappa <= top), "almost perfect")
