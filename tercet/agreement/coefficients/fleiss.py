"""Fleiss' κ (1971), in Gwet's generalisation to unequal numbers of votes.

Items with a single vote are left out, as in α. Gwet lets them into the label shares, but on a
conditional question they are no random sample, and κ could be high with no two votes agreeing.
"""

import numpy as np

from tercet.agreement.coded import Floats
from tercet.agreement.coefficients.base import ONE_LABEL, Disagreement, Undefined
from tercet.agreement.tally import Tally

_LANDIS_KOCH = ((0.2, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.8, "substantial"))


def chance_disagreement(tally: Tally) -> Floats:
    """Each pattern's part in 1 − Σ share², with the shares averaged over items."""
    within = tally.cell_count * (tally.paired / tally.size)[tally.cell_pattern]
    shares = tally.per_label(within) / (tally.weight @ tally.paired)
    matching = tally.per_pattern(within * shares[tally.cell_label])
    return (1 + float(shares @ shares)) * tally.paired - 2 * matching


def fleiss_kappa(tally: Tally) -> Disagreement:
    if np.count_nonzero(tally.paired_votes) < 2:
        raise Undefined(ONE_LABEL)
    return Disagreement(tally.split, tally.paired, chance_disagreement(tally), tally.paired)


def landis_koch(kappa: float) -> str:
    """Name the band of Landis and Koch (1977) in which a κ lies."""
    if kappa < 0:
        return "poor"
    return next((band for top, band in _LANDIS_KOCH if kappa <= top), "almost perfect")
