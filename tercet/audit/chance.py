"""Whether predictions are clearly better than guessing, however uneven the labels are."""

from typing import NamedTuple

import numpy as np

from tercet.audit.findings import Numbers

FEWEST_ROWS = 20  # of a label: the recall of a rarer one is mostly chance
_CLEAR = 0.2  # of the way from chance to a perfect balanced accuracy


class Skill(NamedTuple):
    """`clear` is a fifth of the way from chance to 1, and three standard errors above chance."""

    balanced_accuracy: float
    chance: float
    clear: bool


def skill(classes: Numbers, predicted: Numbers) -> Skill:
    """Score predictions on the classes that have enough rows, of which there are two or more."""
    held = np.bincount(classes)
    common = held >= FEWEST_ROWS
    size = int(common.sum())
    recall = np.bincount(classes, classes == predicted)[common] / held[common]
    error = np.sqrt((recall * (1 - recall) / held[common]).sum()) / size
    gain = recall.mean() - 1 / size
    clear = gain >= _CLEAR * (1 - 1 / size) and gain > 3 * error
    return Skill(float(recall.mean()), 1 / size, bool(clear))
