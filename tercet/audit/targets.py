"""The labels as things to predict, and whether predictions of them beat guessing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tercet.audit.findings import Numbers, Subject


class Target(NamedTuple):
    """`labels` has the rows with both a text and a label."""

    name: str
    labels: pd.Series


def targets(subject: Subject, *, rules: bool = True) -> Iterator[Target]:
    """Yield each task with two classes or more. Multiple choice gives a yes or no per label."""
    data = subject.data
    derived = (
        {r.name for r in data.scheme.rules if set(r.questions) & set(subject.tasks)}
        if data.scheme
        else set()
    )
    for name in (one for one in subject.tasks if data.tasks[one].behaviour.is_choice):
        task, labels = data.tasks[name], data.labels[name][subject.rows.index].dropna()
        found = [Target(name, labels)]
        if task.behaviour.is_set:
            chosen = {cell: task.behaviour.chosen(cell) for cell in labels.unique()}
            found = [
                Target(
                    f"{name}: {one}",
                    labels.map({c: "yes" if one in held else "no" for c, held in chosen.items()}),
                )
                for one in task.labels
            ]
        if rules or name not in derived:
            yield from (target for target in found if target.labels.nunique() > 1)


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
